// The recorded run, unpacked from what page.rs wrote. Times are nanoseconds since the ranks started.

import { byId } from "./dom.js";

/**
 * @typedef {object} Site A line that calls MPI, with its totals over the whole run.
 * @property {string} call
 * @property {string} place
 * @property {string | null} text
 * @property {number} calls
 * @property {number} time
 *
 * @typedef {object} Finding
 * @property {string} severity
 * @property {string} text
 * @property {[rank: number, time: number][]} marks
 *
 * @typedef {object} PackedLane
 * @property {number} rank
 * @property {number} start
 * @property {number} end
 * @property {number} inMpi
 * @property {[from: number, to: number] | null} gap What was not kept.
 * @property {number[]} calls For each: the time since the last, its length, its site, its repeats.
 *
 * @typedef {object} Cluster What a simulated job adds.
 * @property {[rank: number, time: number][]} path Where the critical path turns.
 * @property {[site: number | null, isComputing: boolean, time: number][]} parts Of that path.
 * @property {number} span The time that each figure of a link covers.
 * @property {[name: string, percent: number[]][]} links The busiest first.
 * @property {number} usedLinks
 *
 * @typedef {object} Packed
 * @property {string} title
 * @property {string} outcome
 * @property {number} ranks One more than the highest that has a lane.
 * @property {number} worldSize The ranks that the job started with.
 * @property {number} spawned
 * @property {number} cores
 * @property {[firstRank: number, name: string][]} nodes
 * @property {Site[]} sites
 * @property {PackedLane[]} lanes
 * @property {number[]} messages The fields of `Message`, for each.
 * @property {number} ranksInCell
 * @property {[from: number, to: number, messages: number, bytes: number][]} cells
 * @property {Finding[]} findings
 * @property {Cluster | null} cluster
 *
 * @typedef {object} Message
 * @property {number} from
 * @property {number} sendingCall
 * @property {number} to
 * @property {number} receivingCall -1 if no receive is known.
 * @property {number} bytes
 * @property {number} tag -1 for a one-sided access.
 */

/** What a rank can be doing. Each has a colour of that name. */
export const KINDS = [
  { name: "compute", label: "computing", calls: /^$/ },
  { name: "files", label: "file I/O", calls: /file/i },
  { name: "one-sided", label: "one-sided", calls: /win|epoch|put|r?get(_all|_c)?$|accumul|fetch|swap/i },
  {
    name: "collectives",
    label: "collectives",
    calls: /barrier|bcast|broadcast|gather|scatter|all.?to.?all|reduce|scan/i,
  },
  {
    name: "messages",
    label: "send, receive, wait",
    calls: /send|recv|receive|probe|exchange|start|wait|test|request|pready|parrived/i,
  },
  { name: "other", label: "other MPI", calls: /./ },
];

export class Lane {
  /** @param {PackedLane} packed */
  constructor({ start, end, inMpi, gap, calls }) {
    this.start = start;
    this.end = end;
    this.computing = Math.max(0, end - start - inMpi);
    this.gap = gap;
    this.length = calls.length / 4;
    this.starts = new Float64Array(this.length);
    this.ends = new Float64Array(this.length);
    this.sites = new Uint32Array(this.length);
    this.repeats = new Uint32Array(this.length);
    for (let call = 0, time = start; call < this.length; call++) {
      this.starts[call] = time + calls[4 * call];
      this.ends[call] = time = this.starts[call] + calls[4 * call + 1];
      this.sites[call] = calls[4 * call + 2];
      this.repeats[call] = calls[4 * call + 3];
    }
  }

  /**
   * The first call that has not ended before `time`, or else the number of calls.
   * @param {number} time
   */
  callAt(time) {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export class Run {
  constructor() {
    /** @type {Packed} */
    const { lanes, messages, ...about } = JSON.parse(byId("data").textContent ?? "");
    this.about = about;
    this.kindOfSite = about.sites.map(({ call }) => KINDS.findIndex((kind) => kind.calls.test(call)));
    // Nothing is known of the ranks of a lost node.
    const unknown = new Lane({ rank: 0, start: 0, end: 0, inMpi: 0, gap: null, calls: [] });
    this.lanes = Array.from({ length: about.ranks }, () => unknown);
    for (const lane of lanes) this.lanes[lane.rank] = new Lane(lane);
    this.end = this.lanes.reduce((end, lane) => Math.max(end, lane.end), 1);
    this.packedMessages = Float64Array.from(messages);
    this.sent = new Float64Array(messages.length / 6);
    /** Where its arrow ends. Not a number if its receive was not kept. */
    this.received = new Float64Array(messages.length / 6);
    for (let index = 0; index < this.sent.length; index++) {
      const { from, sendingCall, to, receivingCall, tag } = this.message(index);
      this.sent[index] = this.lanes[from].starts[sendingCall];
      this.received[index] =
        tag < 0 || this.isLost(index)
          ? this.lanes[from].ends[sendingCall]
          : this.lanes[to].ends[receivingCall];
    }
  }

  /**
   * Whether a message is known not to have been received.
   * @param {number} index
   */
  isLost(index) {
    const { to, receivingCall, tag } = this.message(index);
    return tag >= 0 && receivingCall < 0 && !this.lanes[to].gap && this.lanes[to].end > 0;
  }

  /**
   * @param {number} index
   * @returns {Message}
   */
  message(index) {
    const [fields, at] = [this.packedMessages, 6 * index];
    return {
      from: fields[at],
      sendingCall: fields[at + 1],
      to: fields[at + 2],
      receivingCall: fields[at + 3],
      bytes: fields[at + 4],
      tag: fields[at + 5],
    };
  }

  /**
   * The indices of the messages that a call sent or received.
   * @param {number} rank
   * @param {number} call
   */
  messagesOf(rank, call) {
    const fields = this.packedMessages;
    const found = [];
    for (let at = 0; at < fields.length; at += 6) {
      const sends = fields[at] === rank && fields[at + 1] === call;
      if (sends || (fields[at + 2] === rank && fields[at + 3] === call)) found.push(at / 6);
    }
    return found;
  }
}
