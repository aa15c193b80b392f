// Polls the learner and fills in the page. A learner that has gone is simply asked again.

import { playSegment } from "./board.js";
import { drawCharts } from "./charts.js";
import { byId, count, element, percent, time } from "./text.js";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function poll(path, show, pause) {
  for (;;) {
    // A hidden tab asks for nothing, so it costs the learner nothing.
    if (!document.hidden) {
      const reply = await fetch(path, { signal: AbortSignal.timeout(5000) })
        .then((response) => response.json())
        .catch(() => null);
      await show(reply);
    }
    await sleep(pause);
  }
}

const definition = (className, name, value) =>
  element("div", className, element("dt", "", name), element("dd", "", value));

function showStatus(reply) {
  document.body.classList.toggle("offline", !reply);
  byId("phase").textContent = reply ? reply.status.phase : "no learner; retrying";
  if (!reply) return;
  const { status, settings, full_score: fullScore } = reply;
  const left = status.seconds_left == null ? "" : `, ${time(status.seconds_left)} left`;
  byId("device").textContent = status.device;
  byId("budget").textContent = `${time(status.seconds)} trained${left}`;
  byId("progress").value = status.progress;
  byId("bottleneck").textContent = status.actors.length ? `bottleneck: the ${status.bottleneck}` : "none connected";
  const figures = {
    "Mean score": count(status.mean_score),
    "Best score": `${status.best_score} / ${fullScore}`,
    "Greedy wins": percent(status.eval_win_rate),
    Steps: count(status.steps),
    "Steps/s": count(status.steps_per_second),
    "Updates/s": count(status.updates_per_second),
  };
  byId("figures").replaceChildren(...Object.entries(figures).map((pair) => definition("card", ...pair)));
  byId("actors").replaceChildren(...status.actors.map(actorRow));
  showSettings(settings);
}

function actorRow(actor) {
  const cells = [
    actor.name,
    actor.address,
    actor.games,
    count(actor.steps_per_second),
    `${actor.weight_lag} updates`,
    `${actor.last_seen_seconds.toFixed(1)} s ago`,
  ];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

let shownSettings;

// Redrawn only on a change, so that text in it can be selected.
function showSettings(settings) {
  if (shownSettings === (shownSettings = JSON.stringify(settings))) return;
  const section = ([name, keys]) => {
    const rows = Object.entries(keys).map((pair) => definition("", ...pair));
    return element("section", "", element("h3", "", name), element("dl", "", ...rows));
  };
  byId("settings").replaceChildren(...Object.entries(settings).map(section));
}

let shownSegment;

function showLiveGame(segment) {
  if (!segment) return sleep(1000);
  if (shownSegment === (shownSegment = segment.id)) return sleep(200);
  return playSegment(byId("agent"), segment, sleep);
}

poll("api/status", showStatus, 1000);
poll("api/curves", (rows) => rows && drawCharts(rows), 3000);
poll("api/moves", showLiveGame, 30);
poll("api/lost", (segment) => segment && playSegment(byId("lost"), segment, sleep), 1000);
