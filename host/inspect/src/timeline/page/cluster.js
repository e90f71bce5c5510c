// A simulated job's critical path, and the load of its links.

import { byId, colour, element } from "./dom.js";
import { counted, duration, percent } from "./numbers.js";

/** @import { Run } from "./run.js" */
/** @import { View } from "./view.js" */

const MOST_PARTS = 12;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {View} view
 */
export function drawCriticalPath(context, run, view) {
  const path = run.about.cluster?.path ?? [];
  context.save();
  Object.assign(context, { strokeStyle: colour("heat"), lineWidth: 2.5, lineJoin: "round" });
  context.beginPath();
  let lastX = -Infinity;
  for (const [index, [rank, time]] of path.entries()) {
    if (path[index + 1]?.[1] < view.start) continue;
    // A long path has many turns in one pixel.
    const x = view.x(time);
    if (x - lastX < 1 && view.x(path[index + 1]?.[1]) - lastX < 1) continue;
    context.lineTo(x, view.middle(rank));
    lastX = x;
    if (time > view.end) break;
  }
  context.stroke();
  context.restore();
}

/** @param {Run} run */
export function listCluster({ about: { cluster, sites }, end }) {
  if (!cluster) return;
  byId("cluster").hidden = false;
  const parts = cluster.parts.toSorted((one, other) => other[2] - one[2]).slice(0, MOST_PARTS);
  for (const [index, isComputing, time] of parts) {
    const { call, place } = index === null ? { call: "the end", place: "" } : sites[index];
    const part = element(
      "div",
      "site",
      element("b", "", `${isComputing ? "computing before" : "in"} ${call}`),
      element("b", "", percent(time / end)),
      element("span", "faint", place.split("/").at(-1) ?? ""),
      element("span", "faint", duration(time)),
    );
    part.style.setProperty("--share", `${(100 * time) / end}%`);
    byId("path").append(part);
  }
  if (cluster.path.length === 0) byId("path").append("None is kept for so long a run, or one that spawns.");

  const spans = Math.ceil(end / cluster.span);
  for (const [name, loads] of cluster.links) {
    const strip = /** @type {HTMLCanvasElement} */ (element("canvas", "load"));
    Object.assign(strip, { width: Math.min(spans, 256), height: 100 });
    const context = /** @type {CanvasRenderingContext2D} */ (strip.getContext("2d"));
    context.fillStyle = colour("heat");
    const width = (strip.width * cluster.span) / end;
    for (const [span, load] of loads.entries())
      context.fillRect(span * width, 100 - load, Math.max(1, width), load);
    const mean = (loads.reduce((sum, load) => sum + load / 100, 0) * cluster.span) / end;
    byId("links").append(
      element("div", "site", element("b", "", name), element("b", "", percent(mean)), strip),
    );
  }
  const rest = cluster.usedLinks - cluster.links.length;
  if (rest > 0) byId("links").append(`and ${counted(rest, "link")} with less load`);
  if (cluster.usedLinks === 0) byId("links").append("No link carried data.");
}
