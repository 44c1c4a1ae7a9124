// Subnormal values over the run. Only a launch whose values were checked gets a mark.

import { shape } from "./dom.js";
import { formatCount, formatCountTick, formatWhole } from "./figures.js";
import { blankChart, captions, panel } from "./panel.js";
import { linearScale, logScale, marker, plot } from "./plot.js";

/** @import { SideBuild, Stretch } from "./model.js" */

/** @param {Stretch} stretch */
function describeStretch({ first_launch, checked_launches, inputs, results }) {
  const launches = checked_launches > 1 ? `${formatWhole(checked_launches)} launches from ` : "";
  return `${launches}launch ${formatWhole(first_launch)}: ${formatCount(inputs)} inputs, ${formatCount(results)} results`;
}

/** @param {SideBuild[]} builds Some has a checked launch. */
function denormalsChart(builds) {
  const points = builds.flatMap(({ side, overRun }) =>
    (overRun ?? []).map((stretch) => ({ side, stretch, count: stretch.inputs + stretch.results })),
  );
  const last = Math.max(
    ...builds.map((build) => build.launches),
    ...points.map(({ stretch }) => stretch.first_launch),
  );
  const most = Math.max(...points.map((point) => point.count));
  // Probes come at gaps that double.
  const long = last > 50;
  const { view, x, y } = plot(
    "Subnormal values in each checked launch",
    {
      scale: long ? logScale(1, last) : linearScale(0, last, 1),
      format: formatCountTick,
      title: `launch number${long ? " (log scale)" : ""}`,
    },
    {
      scale: most > 0 ? linearScale(0, most) : { share: () => 0, ticks: [0] },
      format: formatCountTick,
    },
  );
  for (const { side, stretch, count } of points) {
    const stem = `M${x(stretch.first_launch)} ${y(0)}V${y(count)}`;
    view.append(shape("path", { class: `stem side-${side}`, d: stem }));
  }
  for (const { side, stretch, count } of points) {
    view.append(marker(side, x(stretch.first_launch), y(count), describeStretch(stretch)));
  }
  if (most === 0) {
    const sides = [...new Set(points.map((point) => point.side))].join(" and ");
    view.append(
      shape(
        "text",
        { class: "note", x: "52%", y: "45%" },
        `None in the checked launches of ${sides}`,
      ),
    );
  }
  return view;
}

/** @param {SideBuild} build */
function describeDenormals({ denormalMode, subnormals, overRun, notProbed, notChecked }) {
  const reasons = overRun === null ? [...notChecked, ...notProbed] : [];
  return `Mode: ${denormalMode}. ${subnormals}${reasons.length > 0 ? ` Why: ${reasons.join("; ")}.` : ""}`;
}

/** @param {SideBuild[]} builds */
export function denormalsPanel(builds) {
  const why = builds.some((build) => build.overRun)
    ? "Launches in a graph have no number to plot"
    : "Unknown";
  const chart = builds.some((build) => build.overRun?.length)
    ? denormalsChart(builds)
    : blankChart(why);
  return panel(
    "denormals",
    "Denormals over the run",
    "inputs and results in a launch",
    chart,
    captions(builds, describeDenormals),
  );
}
