// Who talks to whom: a row for each sender and a column for each receiver.

import { byId, colour, element, freshContext, hideTip, obeyKey, showTip, takesWheel } from "./dom.js";
import { clamp, counted, roundStep, size } from "./numbers.js";

/** @import { Run } from "./run.js" */

const LABELS = 34;
const FEWEST_CELLS_ACROSS = 8;

export class Matrix {
  /** @param {Run} run */
  constructor({ about }) {
    this.about = about;
    this.side = Math.ceil(about.ranks / about.ranksInCell);
    this.canvas = byId("matrix");
    this.measure = /** @type {HTMLSelectElement} */ (byId("measure"));
    this.measure.onchange = () => this.draw();
    /** The first row and column in view, and how many of each. */
    this.shown = { row: 0, column: 0, across: this.side };
    this.canvas.hidden = byId("matrix-title").hidden = about.cells.length === 0;
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.draw();
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - LABELS - 1);
  }

  get cellWidth() {
    return this.width / this.shown.across;
  }

  /**
   * Zooms about a point, and then moves. Both are in pixels of the matrix.
   * @param {number} factor
   * @param {number[]} point
   * @param {number[]} shift
   */
  adjust(factor, [x, y] = [this.width / 2, this.width / 2], [right, down] = [0, 0]) {
    const { row, column, across: before } = this.shown;
    const across = clamp(before * factor, Math.min(FEWEST_CELLS_ACROSS, this.side), this.side);
    /** @type {(first: number, fixed: number, shift: number) => number} */
    const moved = (first, fixed, shift) =>
      clamp(first + (fixed * (before - across) + shift * across) / this.width, 0, this.side - across);
    this.shown = { row: moved(row, y, down), column: moved(column, x, right), across };
    hideTip();
    this.draw();
  }

  listen() {
    const { canvas } = this;
    /** @type {(right: number, down: number) => void} */
    const move = (right, down) => this.adjust(1, undefined, [right, down]);
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointerleave = hideTip;
    canvas.onpointermove = (event) =>
      event.buttons ? move(-event.movementX, -event.movementY) : showTip(event, this.describe(event));
    canvas.onwheel = (event) => {
      const point = [event.offsetX - LABELS, event.offsetY - LABELS];
      if (takesWheel(canvas, event)) this.adjust(1.003 ** event.deltaY, point);
    };
    canvas.onkeydown = (event) => {
      obeyKey(event, {
        "+": () => this.adjust(0.5),
        "=": () => this.adjust(0.5),
        "-": () => this.adjust(2),
        0: () => this.adjust(this.side),
        ArrowLeft: () => move(-this.width / 4, 0),
        ArrowRight: () => move(this.width / 4, 0),
        ArrowUp: () => move(0, -this.width / 4),
        ArrowDown: () => move(0, this.width / 4),
        Escape: () => canvas.blur(),
      });
    };
  }

  draw() {
    const { cells, ranksInCell } = this.about;
    const [context, width] = [freshContext(this.canvas), this.cellWidth];
    const field = this.measure.value === "bytes" ? 3 : 2;
    const most = cells.reduce((most, cell) => Math.max(most, cell[field]), 0);
    context.fillStyle = colour("paper");
    context.fillRect(LABELS, LABELS, this.width, this.width);
    context.strokeStyle = colour("rule");
    context.strokeRect(LABELS - 0.5, LABELS - 0.5, this.width + 1, this.width + 1);
    this.label(context);
    context.rect(LABELS, LABELS, this.width, this.width);
    context.clip();
    context.fillStyle = colour("heat");
    const { row, column } = this.shown;
    const inner = width > 6 ? width - 1 : Math.max(width, 1.5);
    for (const cell of cells) {
      context.globalAlpha = 0.12 + 0.88 * Math.sqrt(cell[field] / most || 0);
      context.fillRect(LABELS + (cell[1] - column) * width, LABELS + (cell[0] - row) * width, inner, inner);
    }
    const strongest = field === 3 ? size(most) : counted(most, "message");
    const grouping = ranksInCell > 1 ? ` A row is ${ranksInCell} ranks.` : "";
    const advice =
      this.side > FEWEST_CELLS_ACROSS ? " Click it, and then zoom and move as in the lanes." : "";
    const scale = `Full colour is ${strongest}.${grouping} Collectives are not counted.${advice}`;
    byId("scale").textContent = cells.length > 0 ? scale : "No messages, apart from collectives.";
  }

  /** @param {CanvasRenderingContext2D} context */
  label(context) {
    const { ranks, ranksInCell } = this.about;
    const perRank = this.cellWidth / ranksInCell;
    const middle = LABELS + this.width / 2;
    const step = roundStep((8 * String(ranks - 1).length + 8) / perRank);
    context.fillStyle = colour("faint");
    context.textAlign = "center";
    for (const [title, isTurned] of /** @type {const} */ ([
      ["to", false],
      ["from", true],
    ])) {
      context.save();
      if (isTurned) context.rotate(-Math.PI / 2);
      const direction = isTurned ? -1 : 1;
      context.fillText(title, direction * middle, 8);
      const first = (isTurned ? this.shown.row : this.shown.column) * ranksInCell;
      const end = Math.min(ranks, first + this.shown.across * ranksInCell);
      for (let rank = Math.ceil(first / step) * step; rank < end - step / 4; rank += step) {
        context.fillText(String(rank), direction * (LABELS + (rank - first + 0.5) * perRank), LABELS - 9);
      }
      context.restore();
    }
  }

  /** @param {MouseEvent} event */
  describe({ offsetX, offsetY }) {
    const { cells, ranks, ranksInCell } = this.about;
    const [down, right] = [offsetY, offsetX].map((offset) => (offset - LABELS) / this.cellWidth);
    if (Math.min(down, right) < 0 || Math.max(down, right) >= this.shown.across) return [];
    const [row, column] = [this.shown.row + down, this.shown.column + right].map(Math.floor);
    const [, , messages, bytes] = cells.find(([from, to]) => from === row && to === column) ?? [0, 0, 0, 0];
    const [from, to] = [row, column].map((index) => {
      const [first, last] = [index * ranksInCell, Math.min((index + 1) * ranksInCell, ranks) - 1];
      return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
    });
    return [
      element("b", "", `From ${from} to ${to}`),
      element("div", "", `${counted(messages, "message")}, ${size(bytes)}`),
    ];
  }
}
