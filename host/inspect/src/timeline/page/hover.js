// What is under the pointer, in words.

import { element } from "./dom.js";
import { clamp, counted, duration, size } from "./numbers.js";
import { arrowEnds, markRadius, markY } from "./overlay.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Hover
 * @property {HTMLElement[]} lines
 * @property {{rank: number, from: number, to: number}} [span]
 * @property {number} [call] Its index in the lane of the span.
 * @property {number[]} [messages]
 */

/** How many pixels the pointer may miss a short call by. */
const REACH = 3;
/** A tip has room for few; a selected call lists the rest. */
const MESSAGES_IN_A_TIP = 6;

/**
 * @param {Run} run
 * @param {View} view
 * @param {number} x
 * @param {number} y
 * @param {number[]} arrows The messages that are drawn.
 * @returns {Hover}
 */
export function hoverAt(run, view, x, y, arrows) {
  const found = run.about.findings.filter(({ marks }) =>
    marks.some(([rank, at]) => Math.hypot(view.x(at) - x, markY(view, rank) - y) <= markRadius(view)),
  );
  if (found.length > 0) return { lines: found.map(({ text }) => element("b", "", text.split("\n")[0])) };

  const [row, time, [first, last]] = [Math.floor(view.rowAt(y)), view.timeAt(x), view.shownRows];
  if (row < first || row >= last || time < view.start || time > view.end) return { lines: [] };
  const rank = view.order[row];
  // Arrows start and end along the middle of a lane, where the pointer means the call.
  const isOnMiddle = Math.abs(y - view.middle(rank)) < Math.min(view.laneHeight / 4, 2 * REACH);
  const arrow = arrows.find((index) => !isOnMiddle && distance(arrowEnds(run, view, index), x, y) <= REACH);
  if (arrow !== undefined) return hoverMessage(run, arrow);
  const lane = run.lanes[rank];
  const next = lane.callAt(time);
  const [from, to] = [lane.ends[next - 1] ?? lane.start, lane.starts[next] ?? lane.end];
  const reach = (REACH * view.span) / view.width;
  if (next < lane.length && to - time <= Math.min(reach, time - from)) return hoverCall(run, rank, next);
  if (next > 0 && time - from <= reach) return hoverCall(run, rank, next - 1);
  if (time < from || time > to) return { lines: [] };

  const what = lane.gap?.[0] === from ? "Past the limit of events" : "Computing";
  const lines = [element("b", "", what), when(run, rank, from, to)];
  if (next > 0) {
    const { call, place } = run.about.sites[lane.sites[next - 1]];
    lines.push(element("div", "", `after ${call}  ${place}`));
  }
  return { lines, span: { rank, from, to } };
}

/**
 * @param {number[]} ends Of a line.
 * @param {number} x
 * @param {number} y
 */
function distance([x0, y0, x1, y1], x, y) {
  const [across, down] = [x1 - x0, y1 - y0];
  const along = clamp(((x - x0) * across + (y - y0) * down) / (across ** 2 + down ** 2 || 1), 0, 1);
  return Math.hypot(x0 + along * across - x, y0 + along * down - y);
}

/**
 * @param {Run} run
 * @param {number} index
 * @returns {Hover}
 */
function hoverMessage(run, index) {
  const { from, sendingCall, to, receivingCall } = run.message(index);
  const ends = [[from, sendingCall], ...(receivingCall < 0 ? [] : [[to, receivingCall]])];
  const lines = ends.map(([rank, at]) => {
    const { call, place } = run.about.sites[run.lanes[rank].sites[at]];
    return element("div", "", `rank ${rank}: ${call}  ${place}`);
  });
  return { lines: [element("b", "", describeMessage(run, from, index)), ...lines], messages: [index] };
}

/**
 * @param {Run} run
 * @param {number} rank
 * @param {number} index
 * @param {number} mostMessages
 * @returns {Hover}
 */
export function hoverCall(run, rank, index, mostMessages = MESSAGES_IN_A_TIP) {
  const lane = run.lanes[rank];
  const [from, to, repeats] = [lane.starts[index], lane.ends[index], lane.repeats[index]];
  const { call, place, text } = run.about.sites[lane.sites[index]];
  const messages = run.messagesOf(rank, index);
  const listed = messages.slice(0, mostMessages).map((message) => describeMessage(run, rank, message));
  const advice = mostMessages === MESSAGES_IN_A_TIP ? "; click to list them" : "";
  if (messages.length > listed.length) listed.push(`and ${messages.length - listed.length} more${advice}`);
  const lines = [
    element("b", "", repeats > 1 ? `${call}, ${counted(repeats, "time")}` : call),
    element("div", "", place),
    ...(text === null ? [] : [element("code", "", text)]),
    when(run, rank, from, to),
    ...listed.map((line) => element("div", "", line)),
  ];
  return { lines, span: { rank, from, to }, call: index, messages };
}

/**
 * @param {Run} run
 * @param {number} rank
 * @param {number} index
 */
function describeMessage(run, rank, index) {
  const { from, to, bytes, tag } = run.message(index);
  if (tag < 0) return `${size(bytes)} in the window of rank ${to}`;
  if (from !== rank) return `${size(bytes)} from rank ${from}, tag ${tag}`;
  return `${size(bytes)} to rank ${to}, tag ${tag}${run.isLost(index) ? ", never received" : ""}`;
}

/**
 * @param {Run} run
 * @param {number} rank
 * @param {number} from
 * @param {number} to
 */
function when(run, rank, from, to) {
  const { nodes, worldSize } = run.about;
  // The numbers of spawned ranks go round the nodes.
  const home =
    rank < worldSize ? nodes.findLast(([first]) => first <= rank) : nodes[(rank - worldSize) % nodes.length];
  const node = nodes.length > 1 ? ` on ${home?.[1]}` : "";
  const start = duration(from, Math.min(from / 100, to - from));
  return element("div", "faint", `rank ${rank}${node}, ${duration(to - from)} from ${start}`);
}
