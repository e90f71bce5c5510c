// The call that the keyboard is on.

import { clamp } from "./numbers.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

export class Cursor {
  /**
   * @param {Run} run
   * @param {View} view
   */
  constructor(run, view) {
    this.run = run;
    this.view = view;
    /** -1 while nothing is selected. */
    this.rank = -1;
    /** -1 in a lane that has no call. */
    this.call = -1;
  }

  get lane() {
    return this.run.lanes[this.rank];
  }

  /**
   * Selects the call of `rank` that is at `time`, or else the next.
   * @param {number} rank
   * @param {number} time
   */
  select(rank, time) {
    this.rank = rank;
    this.call = Math.min(this.lane.callAt(time), this.lane.length - 1);
  }

  /**
   * Moves by calls and by lanes, and brings the selection into view.
   * @param {number} calls
   * @param {number} rows
   */
  step(calls, rows) {
    const { view } = this;
    if (this.rank < 0) this.select(view.order[view.shownRows[0]], view.start);
    else if (rows === 0) this.call = Math.min(Math.max(this.call + calls, 0), this.lane.length - 1);
    else {
      const row = clamp(view.rowOf[this.rank] + rows, 0, view.worldSize - 1);
      this.select(view.order[row], this.lane.ends[this.call] ?? view.start);
    }
    this.reveal();
  }

  /** Goes to the other end of the call's first message. */
  follow() {
    for (const index of this.run.messagesOf(this.rank, this.call)) {
      const { from, sendingCall, to, receivingCall } = this.run.message(index);
      if (receivingCall < 0) continue;
      const isSender = from === this.rank && sendingCall === this.call;
      [this.rank, this.call] = isSender ? [to, receivingCall] : [from, sendingCall];
      return this.reveal();
    }
  }

  reveal() {
    const { view, lane, call } = this;
    const row = view.rowOf[this.rank];
    view.showRanks(clamp(view.top, row + 1 - view.rows, row), view.rows);
    if (lane.ends[call] < view.start || lane.starts[call] > view.end) {
      view.showTimes(lane.starts[call] - view.span / 2, view.span);
    }
  }
}
