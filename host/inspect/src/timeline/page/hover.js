// What is under the pointer, in words.

import { element } from "./dom.js";
import { counted, duration, size } from "./numbers.js";
import { markRadius } from "./overlay.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Hover
 * @property {HTMLElement[]} lines
 * @property {{rank: number, from: number, to: number}} [span]
 * @property {number[]} [messages]
 */

/** How many pixels the pointer may miss a short call by. */
const REACH = 3;
const MOST_LISTED_MESSAGES = 6;

/**
 * @param {Run} run
 * @param {View} view
 * @param {number} x
 * @param {number} y
 * @returns {Hover}
 */
export function hoverAt(run, view, x, y) {
  const found = run.about.findings.filter(({ marks }) =>
    marks.some(([rank, at]) => Math.hypot(view.x(at) - x, view.y(rank + 0.5) - y) <= markRadius(view)),
  );
  if (found.length > 0) return { lines: found.map(({ text }) => element("b", "", text.split("\n")[0])) };

  const [rank, time, [first, last]] = [Math.floor(view.rankAt(y)), view.timeAt(x), view.ranks];
  if (rank < first || rank >= last || time < view.start || time > view.end) return { lines: [] };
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
 * @param {Run} run
 * @param {number} rank
 * @param {number} index
 * @returns {Hover}
 */
function hoverCall(run, rank, index) {
  const lane = run.lanes[rank];
  const [from, to, repeats] = [lane.starts[index], lane.ends[index], lane.repeats[index]];
  const { call, place, text } = run.about.sites[lane.sites[index]];
  const messages = run.messagesOf(rank, index);
  const listed = messages
    .slice(0, MOST_LISTED_MESSAGES)
    .map((message) => describeMessage(run, rank, message));
  if (messages.length > listed.length) listed.push(`and ${messages.length - listed.length} more`);
  const lines = [
    element("b", "", repeats > 1 ? `${call}, ${counted(repeats, "time")}` : call),
    element("div", "", place),
    ...(text === null ? [] : [element("code", "", text)]),
    when(run, rank, from, to),
    ...listed.map((line) => element("div", "", line)),
  ];
  return { lines, span: { rank, from, to }, messages };
}

/**
 * @param {Run} run
 * @param {number} rank
 * @param {number} index
 */
function describeMessage(run, rank, index) {
  const { from, to, receivingCall, bytes, tag } = run.message(index);
  if (tag < 0) return `${size(bytes)} in the window of rank ${to}`;
  if (from !== rank) return `${size(bytes)} from rank ${from}, tag ${tag}`;
  const isLost = receivingCall < 0 && !run.lanes[to].gap && run.lanes[to].end > 0;
  return `${size(bytes)} to rank ${to}, tag ${tag}${isLost ? ", never received" : ""}`;
}

/**
 * @param {Run} run
 * @param {number} rank
 * @param {number} from
 * @param {number} to
 */
function when(run, rank, from, to) {
  const { nodes } = run.about;
  const node = nodes.length > 1 ? ` on ${nodes.findLast(([first]) => first <= rank)?.[1]}` : "";
  const start = duration(from, Math.min(from / 100, to - from));
  return element("div", "faint", `rank ${rank}${node}, ${duration(to - from)} from ${start}`);
}
