// The lanes as one thing that is drawn, zoomed, moved and pointed at.

import { byId, colour, freshContext, showTip } from "./dom.js";
import { hoverAt } from "./hover.js";
import { paintLanes } from "./lanes.js";
import { duration } from "./numbers.js";
import { drawArrows, drawFindings, drawRanks, drawRuler, MOST_ARROWS, visibleMessages } from "./overlay.js";
import { MARGIN, View } from "./view.js";

/** @import { Hover } from "./hover.js" */
/** @import { Run } from "./run.js" */

/** How many of a rank's calls lead up to a finding that is brought into view. */
const CALLS_BEFORE_A_FINDING = 12;

export class Chart {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.canvas = byId("lanes");
    this.arrows = /** @type {HTMLInputElement} */ (byId("arrows"));
    this.view = new View(this.canvas, run.end, run.about.ranks);
    this.chosenSite = -1;
    /** @type {Hover} */
    this.hover = { lines: [] };
    this.frame = 0;
    this.listenToPointer();
    this.listenToControls();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  /**
   * @param {number} rank
   * @param {number} time
   */
  reveal(rank, time) {
    const lane = this.run.lanes[rank];
    const span = time - (lane.starts[lane.callAt(time) - CALLS_BEFORE_A_FINDING] ?? 0);
    this.view.showTimes(time - span, 1.25 * span);
    this.view.showRanks(rank - this.view.height / 40, this.view.height / 20);
    this.redraw();
  }

  draw() {
    const { run, view, hover } = this;
    const context = freshContext(this.canvas);
    view.measure();
    const messages = this.arrows.checked ? visibleMessages(run, view) : [];
    const isCrowded = messages.length > MOST_ARROWS;
    drawRuler(context, view);
    keepWithin(context, 0, this.canvas.clientWidth, view);
    drawRanks(context, run, view);
    keepWithin(context, MARGIN.left, view.width, view);
    context.textAlign = "left";
    paintLanes(context, run, view, this.chosenSite);
    drawArrows(context, run, view, isCrowded ? [] : messages, false);
    if (hover.span) {
      const { rank, from, to } = hover.span;
      const [left, right] = [Math.max(view.x(from), 0), Math.min(view.x(to), this.canvas.clientWidth)];
      context.strokeStyle = colour("ink");
      context.strokeRect(left, view.y(rank + 0.08), right - left, 0.84 * view.laneHeight);
    }
    drawArrows(context, run, view, hover.messages ?? [], true);
    drawFindings(context, run, view);

    const [first, last] = view.ranks;
    const times = [view.start, Math.min(view.end, run.end)].map((time) => duration(time, view.span / 100));
    const hint = isCrowded ? ". Zoom in for arrows" : "";
    byId("status").textContent = `${times.join(" to ")}, ranks ${first} to ${last - 1}${hint}`;
  }

  listenToPointer() {
    const { canvas, view } = this;
    /** @type {(event: MouseEvent, hover?: Hover) => void} */
    const point = (event, hover = hoverAt(this.run, view, event.offsetX, event.offsetY)) => {
      this.hover = hover;
      showTip(event, hover.lines);
      this.redraw();
    };
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointerleave = (event) => point(event, { lines: [] });
    canvas.onpointermove = (event) => {
      if (event.buttons) view.move(-event.movementX, -event.movementY);
      point(event, event.buttons ? { lines: [] } : undefined);
    };
    canvas.ondblclick = (event) => {
      const { span } = hoverAt(this.run, view, event.offsetX, event.offsetY);
      if (span) view.showTimes(1.5 * span.from - 0.5 * span.to, 2 * (span.to - span.from));
      point(event);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const { deltaX, deltaY } = event;
      // With Shift, some systems turn the wheel sideways.
      if (event.shiftKey) view.zoomRanks(1.003 ** (deltaX + deltaY), view.rankAt(event.offsetY));
      else if (Math.abs(deltaX) > Math.abs(deltaY)) view.move(deltaX, 0);
      else view.zoomTimes(1.003 ** deltaY, view.timeAt(event.offsetX));
      point(event);
    };
  }

  listenToControls() {
    const { view } = this;
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      "+": () => view.zoomTimes(0.5),
      "=": () => view.zoomTimes(0.5),
      "-": () => view.zoomTimes(2),
      "]": () => view.zoomRanks(0.5),
      "[": () => view.zoomRanks(2),
      0: () => view.showAll(),
      ArrowLeft: () => view.move(-view.width / 5, 0),
      ArrowRight: () => view.move(view.width / 5, 0),
      ArrowUp: () => view.move(0, -view.height / 5),
      ArrowDown: () => view.move(0, view.height / 5),
    };
    /** @param {string} key */
    const press = (key) => {
      keys[key]?.();
      this.redraw();
    };
    document.onkeydown = (event) => {
      const isOurs = !(event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement);
      if (isOurs) press(event.key);
    };
    byId("zoom-in").onclick = () => press("+");
    byId("zoom-out").onclick = () => press("-");
    byId("whole").onclick = () => press("0");
    this.arrows.onchange = () => this.redraw();
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} left
 * @param {number} width
 * @param {View} view
 */
function keepWithin(context, left, width, view) {
  context.beginPath();
  context.rect(left, MARGIN.top, width, view.height);
  context.clip();
}
