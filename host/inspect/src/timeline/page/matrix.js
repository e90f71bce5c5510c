// Who talks to whom: a row for each sender and a column for each receiver.

import { byId, colour, element, freshContext, showTip } from "./dom.js";
import { counted, roundStep, size } from "./numbers.js";

/** @import { Run } from "./run.js" */

const LABELS = 34;

export class Matrix {
  /** @param {Run} run */
  constructor({ about }) {
    this.about = about;
    this.side = Math.ceil(about.ranks / about.ranksInCell);
    this.canvas = byId("matrix");
    this.measure = /** @type {HTMLSelectElement} */ (byId("measure"));
    this.measure.onchange = () => this.draw();
    this.canvas.onpointermove = (event) => showTip(event, this.describe(event));
    this.canvas.onpointerleave = (event) => showTip(event, []);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get cellWidth() {
    return (this.canvas.clientWidth - LABELS - 1) / this.side;
  }

  draw() {
    const { cells, ranksInCell } = this.about;
    const [context, width] = [freshContext(this.canvas), this.cellWidth];
    const field = this.measure.value === "bytes" ? 3 : 2;
    const most = cells.reduce((most, cell) => Math.max(most, cell[field]), 0);
    context.fillStyle = colour("paper");
    context.fillRect(LABELS, LABELS, width * this.side, width * this.side);
    context.strokeStyle = colour("rule");
    context.strokeRect(LABELS - 0.5, LABELS - 0.5, width * this.side + 1, width * this.side + 1);
    this.label(context);
    context.fillStyle = colour("heat");
    const inner = width > 6 ? width - 1 : Math.max(width, 1.5);
    for (const cell of cells) {
      context.globalAlpha = 0.12 + 0.88 * Math.sqrt(cell[field] / most || 0);
      context.fillRect(LABELS + cell[1] * width, LABELS + cell[0] * width, inner, inner);
    }
    const strongest = field === 3 ? size(most) : counted(most, "message");
    const grouping = ranksInCell > 1 ? ` A row is ${ranksInCell} ranks.` : "";
    const scale = cells.length > 0 ? `Full colour is ${strongest}.${grouping}` : "No messages.";
    byId("scale").textContent = `${scale} Collectives are not counted.`;
  }

  /** @param {CanvasRenderingContext2D} context */
  label(context) {
    const { ranks, ranksInCell } = this.about;
    const perRank = this.cellWidth / ranksInCell;
    const middle = LABELS + (this.side * this.cellWidth) / 2;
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
      for (let rank = 0; rank < ranks - step / 4; rank += step) {
        context.fillText(String(rank), direction * (LABELS + (rank + 0.5) * perRank), LABELS - 9);
      }
      context.restore();
    }
  }

  /** @param {MouseEvent} event */
  describe({ offsetX, offsetY }) {
    const { cells, ranks, ranksInCell } = this.about;
    const [row, column] = [offsetY, offsetX].map((offset) => Math.floor((offset - LABELS) / this.cellWidth));
    if (Math.min(row, column) < 0 || Math.max(row, column) >= this.side) return [];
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
