// Paints what each rank did. A pixel mixes the colours of all that happened in it, by time, so the
// picture is true at any zoom, and costs one pass over the visible calls.

import { channels, colour } from "./dom.js";
import { KINDS } from "./run.js";
import { MARGIN } from "./view.js";

/** @import { Lane, Run } from "./run.js" */
/** @import { View } from "./view.js" */

const COMPUTING = 0;
const LOWEST_LABELLED_LANE = 14;
const NARROWEST_PARTED_CALL = 6;
const NARROWEST_LABELLED_CALL = 56;

/** One row of pixels. It holds how each kind's share changes from one pixel to the next. */
class Strip {
  /**
   * @param {View} view
   * @param {number} width
   */
  constructor(view, width) {
    this.start = view.start;
    this.scale = width / view.span;
    this.width = width;
    this.changes = KINDS.map(() => new Float64Array(width + 2));
    this.paper = channels("paper");
    this.tints = KINDS.map(({ name }) => channels(name).map((value, at) => value - this.paper[at]));
  }

  /**
   * @param {number} kind
   * @param {number} time
   * @param {number} step
   */
  change(kind, time, step) {
    const x = Math.max(0, Math.min((time - this.start) * this.scale, this.width));
    const pixel = x | 0;
    this.changes[kind][pixel] += step * (pixel + 1 - x);
    this.changes[kind][pixel + 1] += step * (x - pixel);
  }

  /**
   * @param {number} kind
   * @param {number} from
   * @param {number} to
   * @param {number} weight
   */
  add(kind, from, to, weight) {
    this.change(kind, from, weight);
    this.change(kind, to, -weight);
  }

  /**
   * Writes the row, and starts an empty one.
   * @param {Uint8ClampedArray} pixels
   */
  flush(pixels) {
    const shares = new Float64Array(KINDS.length);
    for (let x = 0; x < this.width; x++) {
      let red = this.paper[0];
      let green = this.paper[1];
      let blue = this.paper[2];
      for (let kind = 0; kind < shares.length; kind++) {
        shares[kind] += this.changes[kind][x];
        red += shares[kind] * this.tints[kind][0];
        green += shares[kind] * this.tints[kind][1];
        blue += shares[kind] * this.tints[kind][2];
      }
      pixels[4 * x] = red;
      pixels[4 * x + 1] = green;
      pixels[4 * x + 2] = blue;
      pixels[4 * x + 3] = 255;
    }
    for (const changes of this.changes) changes.fill(0);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 * @param {number} chosenSite All others are dimmed, unless this is -1.
 */
export function paintLanes(context, run, view, chosenSite) {
  const [first, last] = view.shownRows;
  const [width, end] = [Math.ceil(view.width * devicePixelRatio), view.end];
  const lanesInRow = Math.ceil(1 / (view.laneHeight * devicePixelRatio));
  const image = new ImageData(width, Math.ceil((last - first) / lanesInRow));
  const strip = new Strip(view, width);
  const dimmed = chosenSite < 0 ? 1 : 0.2;
  for (let row = 0; row < image.height; row++) {
    const from = first + row * lanesInRow;
    const lanes = Array.from(
      view.order.subarray(from, Math.min(from + lanesInRow, last)),
      (rank) => run.lanes[rank],
    );
    const full = 1 / lanes.length;
    const weight = full * dimmed;
    for (const lane of lanes) {
      const { starts, ends, sites } = lane;
      strip.add(COMPUTING, lane.start, lane.end, weight);
      if (lane.gap) strip.add(COMPUTING, ...lane.gap, -weight);
      for (let call = lane.callAt(view.start); starts[call] < end; call++) {
        const site = sites[call];
        strip.add(COMPUTING, starts[call], ends[call], -weight);
        strip.add(run.kindOfSite[site], starts[call], ends[call], site === chosenSite ? full : weight);
      }
    }
    strip.flush(image.data.subarray(4 * row * width));
  }
  const rows = new OffscreenCanvas(image.width, image.height);
  rows.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  const height = image.height * lanesInRow * view.laneHeight;
  context.drawImage(rows, MARGIN.left, view.y(first), view.width, height);

  const spacing = view.laneHeight < 5 ? 0 : Math.ceil(view.laneHeight / 8);
  context.fillStyle = colour("paper");
  for (let row = first; spacing > 0 && row <= last; row++) {
    context.fillRect(MARGIN.left, Math.round(view.y(row) - spacing / 2), view.width, spacing);
  }
  for (let row = first; view.laneHeight >= LOWEST_LABELLED_LANE && row < last; row++) {
    labelCalls(context, run, view, run.lanes[view.order[row]], view.y(row + 0.5));
  }
  labelGap(context, run, view);
}

/**
 * Parts wide calls from the next, and names those that have room.
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 * @param {Lane} lane
 * @param {number} y
 */
function labelCalls(context, run, view, lane, y) {
  const [end, scale, paper, ink] = [view.end, view.width / view.span, colour("paper"), colour("ink")];
  for (let index = lane.callAt(view.start); lane.starts[index] < end; index++) {
    const pixels = (lane.ends[index] - lane.starts[index]) * scale;
    if (pixels >= NARROWEST_PARTED_CALL) {
      context.fillStyle = paper;
      context.fillRect(view.x(lane.ends[index]) - 0.3, y - view.laneHeight / 2, 0.6, view.laneHeight);
    }
    if (pixels < NARROWEST_LABELLED_CALL) continue;
    context.fillStyle = ink;
    const left = view.x(Math.max(lane.starts[index], view.start)) + 5;
    const room = view.x(Math.min(lane.ends[index], end)) - left - 3;
    const { call, place } = run.about.sites[lane.sites[index]];
    const labels = [`${call}  ${place.split("/").at(-1)}`, call];
    context.fillText(labels.find((text) => context.measureText(text).width < room) ?? "", left, y);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 */
function labelGap(context, run, view) {
  const gap = run.lanes.find((lane) => lane.gap)?.gap;
  if (!gap) return;
  const [left, right] = [view.x(Math.max(gap[0], view.start)), view.x(Math.min(gap[1], view.end))];
  const text = "past the limit of events";
  const spare = right - left - context.measureText(text).width;
  context.fillStyle = colour("faint");
  if (spare > 0) context.fillText(text, left + spare / 2, MARGIN.top + view.height / 2);
}
