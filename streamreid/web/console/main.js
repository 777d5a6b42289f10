// Choosing the page from the address, and listening for alerts on every page.

import alerts, { titleOf } from "./alerts.js";
import { alertEvents, api, site } from "./api.js";
import { fill, h, toast } from "./dom.js";
import live from "./live.js";
import { heading, problem, when } from "./parts.js";
import people from "./people.js";
import person from "./person.js";
import search from "./search.js";
import suggestions from "./suggestions.js";
import system from "./system.js";
import watches from "./watches.js";

const PAGES = new Map(Object.entries({ live, people, person, suggestions, search, watches, alerts, system }));
const SETTLE_MS = 100, RECONNECT_MS = 3000;
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, wanted, argument] = location.hash.split("/"), name = PAGES.has(wanted) ? wanted : "live";
  const main = h("main");
  try {
    Object.assign(site, await api("site"));
    await PAGES.get(name)(main, { argument, signal, reload: show });
  } catch (error) {
    fill(main, heading("Not available"), problem(error));
  }
  if (signal.aborted) return;
  document.querySelector("main").replaceWith(main);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.page === (name === "person" ? "people" : name) ? "page" : null;
  }
}

async function countOpenAlerts() {
  const count = (await api("alerts")).filter((alert) => alert.state === "open").length;
  Object.assign(document.getElementById("open-alerts"), { textContent: count > 99 ? "99+" : count, hidden: !count });
  document.title = `${count ? `(${count}) ` : ""}streamreid`;
}

function listen() {
  const source = new EventSource("/api/events");
  let timer = null;
  const changed = () => {
    timer ??= setTimeout(() => { timer = null; alertEvents.dispatchEvent(new Event("change")); }, SETTLE_MS);
  };
  source.onopen = changed;
  source.onerror = () => source.readyState === EventSource.CLOSED && setTimeout(listen, RECONNECT_MS);
  source.onmessage = ({ data }) => {
    const alert = JSON.parse(data);
    changed();
    if (alert.event !== "raised" || location.hash === "#/alerts") return;
    toast(h("a.card.beside.urgent", { href: "#/alerts" },
      alert.snapshot_jpeg && h("img.thumb.small", { src: `data:image/jpeg;base64,${alert.snapshot_jpeg}`, alt: "" }),
      h(".grow", {}, h("h3", {}, titleOf(alert)), h("p.muted", {}, when(alert.time)))), 15);
  };
}

addEventListener("hashchange", () => { scrollTo(0, 0); show(); });
alertEvents.addEventListener("change", countOpenAlerts);
listen();
show();
