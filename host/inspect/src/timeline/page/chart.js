// The lanes as one thing that is drawn, zoomed, moved and pointed at.

import { drawCriticalPath } from "./cluster.js";
import { Cursor } from "./cursor.js";
import { byId, colour, element, freshContext, hideTip, obeyKey, showTip, takesWheel } from "./dom.js";
import { hoverAt, hoverCall } from "./hover.js";
import { paintLanes } from "./lanes.js";
import { clamp, duration } from "./numbers.js";
import { drawArrows, drawFindings, drawRanks, drawRuler, MOST_ARROWS, visibleMessages } from "./overlay.js";
import { MARGIN, View } from "./view.js";

/** @import { Hover } from "./hover.js" */
/** @import { Run } from "./run.js" */

/** How many of a rank's calls lead up to a finding that is brought into view. */
const CALLS_BEFORE_A_FINDING = 12;
const MOST_LISTED_MESSAGES = 10_000;
/** A pointer that moves further while it is down drags, and does not click. */
const LONGEST_CLICK = 4;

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
    this.cursor = new Cursor(run, this.view);
    /** @type {Hover} */
    this.selection = { lines: [] };
    /** @type {number[]} */
    this.drawnMessages = [];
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
    this.view.centre(rank);
    this.redraw();
  }

  /** Describes the cursor's call below the lanes. */
  showSelection() {
    const { rank, call } = this.cursor;
    if (rank < 0) this.selection = { lines: [] };
    else if (call < 0) this.selection = { lines: [element("b", "", `Rank ${rank} made no call`)] };
    else this.selection = hoverCall(this.run, rank, call, MOST_LISTED_MESSAGES);
    byId("selection").replaceChildren(...this.selection.lines);
    this.redraw();
  }

  draw() {
    const { run, view, hover, selection } = this;
    const context = freshContext(this.canvas);
    view.measure();
    view.move(0, 0);
    const messages = this.arrows.checked ? visibleMessages(run, view) : [];
    const isCrowded = messages.length > MOST_ARROWS;
    drawRuler(context, view);
    keepWithin(context, 0, this.canvas.clientWidth, view);
    drawRanks(context, run, view);
    keepWithin(context, MARGIN.left, view.width, view);
    context.textAlign = "left";
    paintLanes(context, run, view, this.chosenSite);
    drawCriticalPath(context, run, view);
    this.drawnMessages = isCrowded ? [] : messages;
    drawArrows(context, run, view, this.drawnMessages, false);
    for (const [{ span, messages }, lineWidth] of /** @type {const} */ ([
      [hover, 1],
      [selection, 2.5],
    ])) {
      if (span) {
        const [left, right] = [
          Math.max(view.x(span.from), 0),
          Math.min(view.x(span.to), this.canvas.clientWidth),
        ];
        Object.assign(context, { strokeStyle: colour("ink"), lineWidth });
        context.strokeRect(left, view.y(view.rowOf[span.rank] + 0.08), right - left, 0.84 * view.laneHeight);
      }
      drawArrows(context, run, view, messages ?? [], true);
    }
    drawFindings(context, run, view);

    const [first, last] = view.shownRows;
    const times = [view.start, Math.min(view.end, run.end)].map((time) => duration(time, view.span / 100));
    const hint = isCrowded ? ". Zoom in for arrows" : "";
    const ranks = view.isByRank
      ? `ranks ${first} to ${last - 1}`
      : `places ${first + 1} to ${last} by computing`;
    byId("status").textContent = `${times.join(" to ")}, ${ranks}${hint}`;
  }

  listenToPointer() {
    const { canvas, view, cursor } = this;
    /** @type {(event: MouseEvent, arrows?: number[]) => Hover} */
    const under = (event, arrows = []) => hoverAt(this.run, view, event.offsetX, event.offsetY, arrows);
    /** @type {(event: MouseEvent, hover?: Hover) => void} */
    const point = (event, hover = under(event, this.drawnMessages)) => {
      this.hover = hover;
      showTip(event, hover.lines);
      this.redraw();
    };
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragged = 0;
    };
    canvas.onpointerleave = (event) => point(event, { lines: [] });
    canvas.onpointermove = (event) => {
      if (event.buttons) view.move(-event.movementX, -event.movementY);
      dragged += Math.hypot(event.movementX, event.movementY);
      point(event, event.buttons ? { lines: [] } : undefined);
    };
    canvas.onclick = (event) => {
      // The selection can change the lanes' height, and so what a second click is on.
      if (dragged > LONGEST_CLICK || event.detail > 1) return;
      const { span, call = -1 } = under(event);
      [cursor.rank, cursor.call] = [span && call >= 0 ? span.rank : -1, call];
      this.showSelection();
    };
    canvas.ondblclick = (event) => {
      const span = this.selection.span ?? under(event).span;
      if (span) view.showTimes(1.5 * span.from - 0.5 * span.to, 2 * (span.to - span.from));
      point(event);
    };
    canvas.onwheel = (event) => {
      if (!takesWheel(canvas, event)) return;
      const { deltaX, deltaY } = event;
      // With Shift, some systems turn the wheel sideways.
      if (event.shiftKey) view.zoomRanks(1.003 ** (deltaX + deltaY), view.rowAt(event.offsetY));
      else if (Math.abs(deltaX) > Math.abs(deltaY)) view.move(deltaX, 0);
      else view.zoomTimes(1.003 ** deltaY, view.timeAt(event.offsetX));
      point(event);
    };
  }

  /** What the pointer was on has moved from under it. */
  forgetHover() {
    this.hover = { lines: [] };
    hideTip();
    this.redraw();
  }

  listenToControls() {
    const { canvas, view, cursor, run } = this;
    /** @param {number} factor */
    const zoom = (factor) => {
      const { span } = this.selection;
      view.zoomTimes(factor, span && clamp((span.from + span.to) / 2, view.start, view.end));
    };
    const anywhere = {
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      "]": () => view.zoomRanks(0.5, cursor.rank < 0 ? undefined : view.rowOf[cursor.rank] + 0.5),
      "[": () => view.zoomRanks(2),
      0: () => view.showAll(),
    };
    const inLanes = {
      ArrowLeft: () => cursor.step(-1, 0),
      ArrowRight: () => cursor.step(1, 0),
      ArrowUp: () => cursor.step(0, -1),
      ArrowDown: () => cursor.step(0, 1),
      Home: () => cursor.step(-Infinity, 0),
      End: () => cursor.step(Infinity, 0),
      Enter: () => cursor.follow(),
      Escape: () => {
        cursor.rank = -1;
        canvas.blur();
      },
      "Shift+ArrowLeft": () => view.move(-view.width / 5, 0),
      "Shift+ArrowRight": () => view.move(view.width / 5, 0),
      "Shift+ArrowUp": () => view.move(0, -view.height / 5),
      "Shift+ArrowDown": () => view.move(0, view.height / 5),
    };
    document.onkeydown = (event) => {
      const { target, defaultPrevented } = event;
      const isTyping = target instanceof HTMLSelectElement || target === byId("go");
      if (isTyping || defaultPrevented) return;
      if (target === canvas && obeyKey(event, inLanes)) this.showSelection();
      else if (!obeyKey(event, anywhere)) return;
      this.forgetHover();
    };
    for (const [id, key] of /** @type {const} */ ([
      ["zoom-in", "+"],
      ["zoom-out", "-"],
      ["whole", 0],
    ])) {
      byId(id).onclick = () => {
        anywhere[key]();
        this.redraw();
      };
    }
    this.arrows.onchange = () => this.redraw();
    addEventListener("scroll", () => this.forgetHover());

    const order = /** @type {HTMLSelectElement} */ (byId("order"));
    order.onchange = () => {
      /** @type {(one: number, other: number) => number} */
      const byComputing = (one, other) => run.lanes[other].computing - run.lanes[one].computing;
      view.sort(order.value === "rank" ? undefined : byComputing);
      view.showRanks(0, view.rows);
      this.redraw();
    };
    const go = /** @type {HTMLInputElement} */ (byId("go"));
    go.max = String(view.worldSize - 1);
    go.onchange = () => {
      if (go.value === "" || !go.reportValidity()) return;
      view.centre(go.valueAsNumber);
      cursor.select(go.valueAsNumber, view.start);
      this.showSelection();
    };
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
