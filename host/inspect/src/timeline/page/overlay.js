// What is drawn over and around the lanes: arrows, findings, the ruler and the ranks.

import { colour } from "./dom.js";
import { clamp, duration, percent, roundStep } from "./numbers.js";
import { MARGIN } from "./view.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

/** More would hide the lanes, and say nothing. */
export const MOST_ARROWS = 1500;

/**
 * The indices of the messages that cross the screen; one more than `MOST_ARROWS` at most.
 * @param {Run} run
 * @param {View} view
 */
export function visibleMessages(run, view) {
  const [{ sent, received }, { start, end }, [first, last]] = [run, view, view.shownRows];
  /** @param {number} rank */
  const isShown = (rank) => view.rowOf[rank] >= first && view.rowOf[rank] < last;
  const found = [];
  for (let index = 0; index < sent.length && found.length <= MOST_ARROWS; index++) {
    if (!(sent[index] <= end && received[index] >= start)) continue;
    const { from, to } = run.message(index);
    if (isShown(from) || isShown(to)) found.push(index);
  }
  return found;
}

/**
 * Where a message's arrow starts and ends.
 * @param {Run} run
 * @param {View} view
 * @param {number} index
 */
export function arrowEnds(run, view, index) {
  const { from, to } = run.message(index);
  return [view.x(run.sent[index]), view.middle(from), view.x(run.received[index]), view.middle(to)];
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 * @param {number[]} messages
 * @param {boolean} isBold
 */
export function drawArrows(context, run, view, messages, isBold) {
  const head = isBold ? 8 : clamp(view.laneHeight / 3, 3, 6);
  context.save();
  const [ink, red] = [colour("ink"), colour("error")];
  const alpha = isBold ? 1 : clamp(9 / Math.sqrt(messages.length), 0.25, 0.7);
  context.lineWidth = isBold ? 1.6 : 0.8;
  for (const index of messages.slice(0, MOST_ARROWS)) {
    const [[x0, y0, x, y], isLost] = [arrowEnds(run, view, index), run.isLost(index)];
    if (Number.isNaN(x)) continue;
    context.strokeStyle = context.fillStyle = isLost ? red : ink;
    context.globalAlpha = isLost ? 1 : alpha;
    context.setLineDash(isLost ? [4, 3] : []);
    const angle = Math.atan2(y - y0, x - x0);
    context.beginPath();
    context.moveTo(x0, y0);
    context.lineTo(x, y);
    context.stroke();
    context.beginPath();
    context.moveTo(x, y);
    for (const barb of [angle - 0.4, angle + 0.4]) {
      context.lineTo(x - head * Math.cos(barb), y - head * Math.sin(barb));
    }
    context.fill();
  }
  context.restore();
}

/** @param {View} view */
export function markRadius(view) {
  return clamp(view.laneHeight / 5, 3, 7);
}

/**
 * A finding's dot sits at the top of its lane, and leaves the call below it in sight.
 * @param {View} view
 * @param {number} rank
 */
export function markY(view, rank) {
  return view.y(view.rowOf[rank]) + markRadius(view);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 */
export function drawFindings(context, run, view) {
  const radius = markRadius(view);
  context.save();
  context.font = "bold 11px system-ui, sans-serif";
  context.textAlign = "center";
  const paper = colour("paper");
  // The first finding matters most, so it goes on top.
  for (const { severity, marks } of run.about.findings.toReversed()) {
    const fill = colour(severity);
    let lastY = -Infinity;
    for (const [rank, time] of marks) {
      const [x, y] = [view.x(time), markY(view, rank)];
      if (Math.abs(y - lastY) < 1 && view.laneHeight < 1) continue;
      lastY = y;
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fillStyle = fill;
      context.fill();
      context.fillStyle = paper;
      if (radius >= 6) context.fillText("!", x, y + 0.5);
    }
  }
  context.restore();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {View} view
 */
export function drawRuler(context, view) {
  const step = roundStep((view.span / view.width) * 100);
  context.fillStyle = colour("faint");
  context.textAlign = "left";
  for (let time = Math.ceil(view.start / step) * step; time <= view.end; time += step) {
    const [x, text] = [Math.round(view.x(time)), time === 0 ? "0" : duration(time, step)];
    context.fillRect(x, MARGIN.top - 16, 1, 14);
    if (x + context.measureText(text).width < MARGIN.left + view.width) {
      context.fillText(text, x + 4, MARGIN.top - 10);
    }
  }
  context.textAlign = "right";
  context.fillText("rank", MARGIN.left - 8, MARGIN.top - 10);
  context.fillText("computing", MARGIN.left + view.width + MARGIN.right, MARGIN.top - 10);
}

/**
 * Numbers the ranks on the left, and shows on the right for how long each computed.
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 */
export function drawRanks(context, run, view) {
  const [first, last] = view.shownRows;
  const step = roundStep(14 / view.laneHeight);
  const [left, room] = [MARGIN.left + view.width + 10, MARGIN.right - 10];
  const [faint, blue] = [colour("faint"), colour("compute")];
  const height = Math.max(1, view.laneHeight * (step === 1 ? 0.7 : 1));
  const most = run.lanes.reduce((most, lane) => Math.max(most, lane.computing), 1);
  context.textAlign = "right";
  context.fillStyle = blue;
  for (let row = first; row < last; row++) {
    const share = run.lanes[view.order[row]].computing / most;
    context.fillRect(left, view.y(row + 0.5) - height / 2, room * share, height);
  }
  context.fillStyle = faint;
  for (let row = Math.ceil(first / step) * step; row < last; row += step) {
    const [rank, y] = [view.order[row], Math.max(view.y(row + 0.5), MARGIN.top + 6)];
    const { start, end, computing } = run.lanes[rank];
    context.fillText(String(rank), MARGIN.left - 8, y);
    context.fillText(`${duration(computing)}, ${percent(computing / (end - start))}`, left + room, y);
  }
  for (const [rank] of view.isByRank ? run.about.nodes.slice(1) : []) {
    context.fillRect(0, Math.round(view.y(rank)), left + room, 1);
  }
}
