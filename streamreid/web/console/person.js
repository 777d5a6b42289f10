import { api, isOperator, withQuery } from "./api.js";
import { action, ask, fill, h, toast } from "./dom.js";
import { certainty, counted, field, heading, lasting, pill, pills, thumbnail, timeline, when } from "./parts.js";
import { suggestionCards } from "./suggestions.js";

export default async function person(main, { argument, reload }) {
  const found = await api(`people/${encodeURIComponent(argument)}`), id = found.person, path = `people/${id}`;
  const suggested = await api(withQuery("suggestions", { person: id }));
  const chosen = new Set(), seen = found.sightings.flatMap((s) => s.tracklets);
  const splitting = action("Split off as someone else", async () => {
    const other = await api(`${path}/split`, "POST", { tracklets: [...chosen] });
    toast(`Those are now person ${other.person}.`);
    await reload();
  });
  splitting.disabled = true;

  const picture = (key) => !isOperator() ? thumbnail(key) : h("button.choice", {
    type: "button", "aria-label": `Choose tracklet ${key}`,
    onclick({ currentTarget: button }) {
      if (!chosen.delete(key)) chosen.add(key);
      button.ariaPressed = chosen.has(key) ? "true" : null;
      splitting.disabled = !chosen.size;
    },
  }, thumbnail(key));
  const sighting = (s) => h(".card.sighting", {},
    h(".row", {}, h("h3.grow", {}, s.camera), certainty(s, " sure"),
      s.playback && h("a", { href: s.playback, target: "_blank", rel: "noreferrer" }, "Play recording")),
    h("p.muted", {}, `${when(s.start)} · ${lasting(s)}`),
    h(".strip", { style: "padding: 2px" }, s.tracklets.map(picture)));

  const corrections = [
    action("Confirm", async () => { await api(`${path}/confirm`, "POST", { seen }); await reload(); }),
    action("Merge…", async () => {
      const answer = await ask(`Merge with person ${id}`, "They become one person, and stay so.", "Merge",
        field("The other person's id", "other", { type: "number", min: 1, required: true }));
      if (!answer) return;
      await api("people/merge", "POST", { people: [id, Number(answer.get("other"))] });
      await reload();
    }),
    action("Undo", async () => {
      const { undone } = await api(`${path}/undo`, "POST");
      toast(`Took back: ${undone}.`);
      await reload();
    }),
    action(found.held ? "Release hold" : "Hold", async () => {
      await api(`${path}/hold`, "POST", { held: !found.held });
      await reload();
    }),
    action("Forget…", async () => {
      if (!await ask(`Forget person ${id}?`, "Their sightings, pictures and alerts are erased. This cannot be undone.", "Erase")) return;
      const { watches } = await api(path, "DELETE", { seen });
      toast(`Erased person ${id}.${watches.length ? ` These watches keep their own pictures: ${watches.join(", ")}.` : ""}`, 12);
      location.hash = "#/people";
    }, "danger"),
  ];

  fill(main,
    heading(`Person ${id}`, found.held && pill("on hold", "warn"),
      h("a.button", { href: `#/search/${id}` }, "Find look-alikes"),
      isOperator() && h("a.button.primary", { href: `#/watches/${id}` }, "Watch")),
    h(".card", {}, h("h2", {}, `${counted(found.sightings.length, "sighting")} in ${counted(found.cameras.length, "camera")}`),
      timeline(found), found.looks.length > 0 && h(".row", {}, h("span.muted", {}, "Estimated:"), pills(found.looks))),
    isOperator() && h(".row", {}, corrections, h(".grow"), splitting),
    isOperator() && h("p.muted", {}, "If a picture shows someone else, choose it and split it off."),
    h(".grid", {}, found.sightings.map(sighting)),
    suggested.length > 0 && [h("h2", {}, "May also be"), suggestionCards(suggested, reload)]);
}
