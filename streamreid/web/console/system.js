import { api, isOperator, site, withQuery } from "./api.js";
import { action, fill, h } from "./dom.js";
import { counted, heading, pill, table, when } from "./parts.js";

const TONES = { running: "good", failed: "bad", passed: "warn" };

export default async function system(main, { reload }) {
  const [harvest, models, audit] = await Promise.all([api("harvest"), api("models"), isOperator() && api("audit?limit=30")]);
  const sum = (key) => harvest.cameras.reduce((total, camera) => total + camera[key], 0);
  const running = models.find((model) => model.state === "running");
  const change = (label, path, body) => action(label, async () => { await api(path, "POST", body); await reload(); });
  const model = (m) => h(".stack.model", { style: "gap: 4px" },
    h(".row", {}, h("code", {}, m.id), pill(m.state, TONES[m.state]),
      h("span.muted.grow", {}, m.added_at ? when(m.added_at) : "configured", m.identity && `, beside ${m.identity}`),
      isOperator() && m.state === "passed" && m.parent === running.id && change("Promote", "models/promote", { model: m.id }),
      isOperator() && m === running && m.added_at && change("Roll back", "models/rollback")),
    m.report && h("pre", {}, m.report));
  fill(main,
    heading("System", h("a.button", { href: "/docs" }, "API"),
      h("form", { method: "post", action: "/logout" }, h("button", {}, `Sign out ${site.user.name}`))),
    h(".grid", { style: "--cell: 440px" },
      h(".card", {}, h("h2", {}, "Harvest"),
        harvest.cameras.length ? [
          h("p", {}, `${counted(sum("tracklets"), "tracklet")}, ${sum("megabytes").toFixed(1)} of ${harvest.quota_mb.toFixed(0)} MB`),
          h("meter", { max: harvest.quota_mb, value: sum("megabytes") }),
          table(["Camera", "Tracklets", "MB"], harvest.cameras.map((c) => [c.camera, c.tracklets, c.megabytes.toFixed(1)])),
        ] : h("p.muted", {}, "Empty. Run with --harvest to keep crops, from which the model can learn this site.")),
      h(".card", {}, h("h2", {}, "Models"), models.reverse().map(model),
        models.length === 1 && h("p.muted", {}, "streamreid adapt makes a candidate from the harvest."))),
    audit && h(".card", {},
      h(".row", {}, h("h2.grow", {}, "Audit log"), h("a.button", { href: withQuery("audit", { format: "csv", limit: 10000 }) }, "CSV")),
      audit.length ? table(["Time", "User", "Action", "Detail"], audit.map((e) => [when(e.time), e.user, e.action, e.detail]))
        : h("p.muted", {}, "Searches, watches, exports, corrections and erasures are listed here.")));
}
