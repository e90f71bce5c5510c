// Fills in the page.

import { Chart } from "./chart.js";
import { listCluster } from "./cluster.js";
import { byId, element } from "./dom.js";
import { Matrix } from "./matrix.js";
import { counted, duration, percent } from "./numbers.js";
import { KINDS, Run } from "./run.js";

const SITES_AT_A_TIME = 50;

/**
 * @param {HTMLElement} target
 * @param {string} name
 */
function tinted(target, name) {
  target.style.setProperty("--colour", `var(--${name})`);
  return target;
}

/** @param {Run} run */
function showHeader({ about, end, lanes, kindOfSite }) {
  document.title = `${about.title}: wasmpi timeline`;
  byId("title").textContent = about.title;
  byId("outcome").textContent = byId("outcome").dataset.outcome = about.outcome;
  const calls = about.sites.reduce((sum, site) => sum + site.calls, 0);
  const messages = about.cells.reduce((sum, cell) => sum + cell[2], 0);
  const busiest = lanes.reduce(
    (best, lane, rank) => (lane.computing > lanes[best].computing ? rank : best),
    0,
  );
  byId("summary").textContent = [
    counted(about.worldSize, "rank") + (about.nodes.length > 1 ? ` on ${about.nodes.length} nodes` : ""),
    ...(about.spawned > 0 ? [`${about.spawned} spawned`] : []),
    duration(end),
    counted(calls, "call"),
    counted(messages, "message"),
    ...(about.ranks > 1 && lanes[busiest].computing > 0
      ? [`rank ${busiest} computed most, ${duration(lanes[busiest].computing)}`]
      : []),
    ...(about.cores > 0 && about.cores < about.worldSize
      ? [`on ${counted(about.cores, "core")}, so calls also wait for their turn`]
      : []),
    ...(lanes.some((lane) => lane.gap) ? ["too many to keep: the lanes have a gap, the totals do not"] : []),
  ].join(" · ");
  const used = KINDS.filter((_, kind) => kind === 0 || kindOfSite.includes(kind));
  byId("legend").append(...used.map(({ name, label }) => tinted(element("li", "", label), name)));
}

/** @param {Chart} chart */
function listFindings(chart) {
  for (const { severity, text, marks } of chart.run.about.findings) {
    const [headline, ...rest] = text.trimEnd().split("\n");
    const button = element("button", "finding", element("b", "", headline), rest.join("\n"));
    if (marks.length > 0) button.onclick = () => chart.reveal(...marks[0]);
    byId("findings").append(tinted(button, severity));
  }
}

/** @param {Chart} chart */
function listSites(chart) {
  const { about, lanes, kindOfSite } = chart.run;
  const allTime = lanes.reduce((sum, lane) => sum + lane.end - lane.start, 0);
  const sites = [...about.sites.entries()].sort(([, one], [, other]) => other.time - one.time);
  const buttons = sites.map(([index, { call, place, text, calls, time }]) => {
    const button = element(
      "button",
      "site",
      element("b", "", call),
      element("b", "", percent(time / allTime)),
      element("span", "faint", place.split("/").at(-1) ?? ""),
      element("span", "faint", counted(calls, "call")),
    );
    button.title = [place, text ?? [], `${duration(time / calls)} a call`].flat().join("\n");
    button.style.setProperty("--share", `${(100 * time) / allTime}%`);
    button.onclick = () => {
      chart.chosenSite = chart.chosenSite === index ? -1 : index;
      for (const other of buttons) other.ariaPressed = String(other === button && chart.chosenSite >= 0);
      chart.redraw();
    };
    return tinted(button, KINDS[kindOfSite[index]].name);
  });
  const [list, more] = [byId("sites"), byId("more-sites")];
  const listMore = () => {
    list.append(...buttons.slice(list.children.length, list.children.length + SITES_AT_A_TIME));
    more.textContent = `Showing ${list.children.length} of ${counted(buttons.length, "line")}: show more`;
    more.hidden = list.children.length === buttons.length;
  };
  more.onclick = listMore;
  listMore();
}

function start() {
  const run = new Run();
  const [chart, matrix] = [new Chart(run), new Matrix(run)];
  showHeader(run);
  listFindings(chart);
  listSites(chart);
  listCluster(run);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => {
    chart.draw();
    matrix.draw();
  };
}

start();
