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
  const [{ sent, received }, { start, end }, [first, last]] = [run, view, view.ranks];
  const found = [];
  for (let index = 0; index < sent.length && found.length <= MOST_ARROWS; index++) {
    if (!(sent[index] <= end && received[index] >= start)) continue;
    const { from, to } = run.message(index);
    if ((from >= first && from < last) || (to >= first && to < last)) found.push(index);
  }
  return found;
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
  context.strokeStyle = context.fillStyle = colour("ink");
  context.globalAlpha = isBold ? 1 : clamp(9 / Math.sqrt(messages.length), 0.25, 0.7);
  context.lineWidth = isBold ? 1.6 : 0.8;
  for (const index of messages.slice(0, MOST_ARROWS)) {
    const { from, to } = run.message(index);
    const [x0, y0] = [view.x(run.sent[index]), view.y(from + 0.5)];
    const [x, y] = [view.x(run.received[index]), view.y(to + 0.5)];
    if (Number.isNaN(x)) continue;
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
  return clamp(view.laneHeight / 2.5, 4, 8);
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
      const [x, y] = [view.x(time), view.y(rank + 0.5)];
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
  context.fillText("in MPI", MARGIN.left + view.width + MARGIN.right, MARGIN.top - 10);
}

/**
 * Numbers the ranks on the left, and shows on the right how much of the run each spent in MPI.
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 */
export function drawRanks(context, run, view) {
  const [first, last] = view.ranks;
  const step = roundStep(14 / view.laneHeight);
  const [left, room] = [MARGIN.left + view.width + 10, MARGIN.right - 10];
  const [faint, rule] = [colour("faint"), colour("rule")];
  const height = view.laneHeight * (step === 1 ? 0.7 : 1);
  context.textAlign = "right";
  for (let rank = first; rank < last; rank++) {
    const { start, end, inMpi } = run.lanes[rank];
    const [y, share] = [view.y(rank + 0.5), inMpi / (end - start)];
    context.fillStyle = rule;
    context.fillRect(left, y - height / 2, room * share, height);
    context.fillStyle = faint;
    if (rank % step === 0) context.fillText(String(rank), MARGIN.left - 8, Math.max(y, MARGIN.top + 6));
    if (step === 1) context.fillText(percent(share), left + room, y);
  }
  for (const [rank] of run.about.nodes.slice(1)) {
    context.fillRect(0, Math.round(view.y(rank)), left + room, 1);
  }
}
