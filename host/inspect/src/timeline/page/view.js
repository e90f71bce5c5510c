// Which times and ranks are on the screen, and where.

import { clamp } from "./numbers.js";

export const MARGIN = { left: 48, top: 24, right: 112 };
const TALLEST_LANE = 56;
const SHORTEST_SPAN = 200;

export class View {
  /**
   * @param {HTMLElement} canvas
   * @param {number} runTime
   * @param {number} worldSize
   */
  constructor(canvas, runTime, worldSize) {
    this.canvas = canvas;
    // Room for a mark at the very end.
    this.runTime = runTime * 1.015;
    this.worldSize = worldSize;
    this.start = 0;
    this.span = this.runTime;
    /** The rank in each row, and the row of each rank. */
    this.order = Uint32Array.from({ length: worldSize }, (_, rank) => rank);
    this.rowOf = this.order.slice();
    this.isByRank = true;
    this.top = 0;
    this.rows = worldSize;
    this.width = 1;
    this.height = 1;
  }

  measure() {
    this.width = Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right);
    this.height = clamp(this.canvas.clientHeight - MARGIN.top, 1, this.worldSize * TALLEST_LANE);
  }

  get end() {
    return this.start + this.span;
  }

  get laneHeight() {
    return this.height / this.rows;
  }

  /** @param {((one: number, other: number) => number) | undefined} compare Of ranks; none for their own order. */
  sort(compare) {
    this.order.sort().sort(compare);
    this.isByRank = !compare;
    for (const [row, rank] of this.order.entries()) this.rowOf[rank] = row;
  }

  /** The first row on the screen, and the one after the last. */
  get shownRows() {
    return [Math.floor(this.top), Math.min(Math.ceil(this.top + this.rows), this.worldSize)];
  }

  /** @param {number} time */
  x(time) {
    return MARGIN.left + ((time - this.start) / this.span) * this.width;
  }

  /** @param {number} row The top of its lane; add a half for the middle. */
  y(row) {
    return MARGIN.top + (row - this.top) * this.laneHeight;
  }

  /** @param {number} rank */
  middle(rank) {
    return this.y(this.rowOf[rank] + 0.5);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + ((x - MARGIN.left) / this.width) * this.span;
  }

  /** @param {number} y */
  rowAt(y) {
    return this.top + (y - MARGIN.top) / this.laneHeight;
  }

  /**
   * @param {number} start
   * @param {number} span
   */
  showTimes(start, span) {
    this.span = clamp(span, SHORTEST_SPAN, this.runTime);
    this.start = clamp(start, 0, this.runTime - this.span);
  }

  /**
   * @param {number} top
   * @param {number} rows
   */
  showRanks(top, rows) {
    this.rows = Math.min(Math.max(rows, this.height / TALLEST_LANE), this.worldSize);
    this.top = clamp(top, 0, this.worldSize - this.rows);
  }

  /** @param {number} rank Is put in the middle, in a lane that is tall enough to read. */
  centre(rank) {
    this.showRanks(0, Math.min(this.rows, this.height / 20));
    this.showRanks(this.rowOf[rank] + 0.5 - this.rows / 2, this.rows);
  }

  showAll() {
    this.showTimes(0, this.runTime);
    this.showRanks(0, this.worldSize);
  }

  /**
   * @param {number} factor Below 1 zooms in.
   * @param {number} fixed The time that stays in place.
   */
  zoomTimes(factor, fixed = this.start + this.span / 2) {
    const share = (fixed - this.start) / this.span;
    this.showTimes(this.start, this.span * factor);
    this.showTimes(fixed - share * this.span, this.span);
  }

  /**
   * @param {number} factor
   * @param {number} fixed
   */
  zoomRanks(factor, fixed = this.top + this.rows / 2) {
    const share = (fixed - this.top) / this.rows;
    this.showRanks(this.top, this.rows * factor);
    this.showRanks(fixed - share * this.rows, this.rows);
  }

  /**
   * @param {number} right In pixels.
   * @param {number} down
   */
  move(right, down) {
    this.showTimes(this.start + (right / this.width) * this.span, this.span);
    this.showRanks(this.top + down / this.laneHeight, this.rows);
  }
}
