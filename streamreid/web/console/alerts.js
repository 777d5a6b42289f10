import { alertEvents, api, isOperator, withQuery } from "./api.js";
import { action, fill, h } from "./dom.js";
import { empty, heading, percent, pill, thumbnail, when } from "./parts.js";

const TONES = { open: "bad", acknowledged: "good", resolved: "good", wrong: "warn" };

export const titleOf = (alert) => (alert.watch ? `${alert.watch} in ${alert.camera}`
  : alert.kind === "system" ? "The system needs attention" : `${alert.camera} is ${alert.kind}`);

export default async function alerts(main, { signal }) {
  const list = h(".stack"), all = h("input", { type: "checkbox", onchange: load });
  const download = h("a.button", {}, "CSV");
  async function load() {
    download.href = withQuery("alerts", { all: all.checked, format: "csv", limit: 10000 });
    const found = await api(withQuery("alerts", { all: all.checked }));
    fill(list, found.length ? h(".grid", { style: "--cell: 400px" }, found.map(card))
      : empty("No alerts", "Alerts appear here the moment a watched person is seen, or a camera fails."));
  }
  const review = (alert, label, verdict, kind) => action(label, async () => {
    await api(`alerts/${alert.id}/review`, "POST", { verdict });
    await load();
  }, kind);
  const card = (alert) => h(`.card.beside.alert.${{ open: "urgent", acknowledged: "" }[alert.state] ?? "faded"}`, {},
    alert.thumbnail && thumbnail(alert.thumbnail),
    h(".grow", {},
      h(".row", {}, h("h3.grow", {}, titleOf(alert)), pill(alert.state, TONES[alert.state])),
      h("p.muted", {}, when(alert.time)),
      alert.watch ? h("p", {}, alert.person ? h("a", { href: `#/person/${alert.person}` }, `Person ${alert.person}`) : "No id yet", ` · ${percent(alert.probability)}`)
        : h("p", {}, alert.problem),
      isOperator() && h(".row", {},
        alert.state === "open" && review(alert, "Acknowledge", "acknowledged", "primary"),
        alert.watch && ["open", "acknowledged"].includes(alert.state) && review(alert, "Wrong person", "wrong"))));
  await load();
  alertEvents.addEventListener("change", load, { signal });
  fill(main, heading("Alerts", h("label.check", {}, all, "Show closed"), download), list);
}
