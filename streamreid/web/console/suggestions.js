// Links that the linker was not sure enough to make: two people side by side.

import { api, isOperator, withQuery } from "./api.js";
import { action, fill, h, toast } from "./dom.js";
import { counted, empty, heading, percent, sightingPicture, SURE, thumbnail, when } from "./parts.js";

const PAGE = 30;
const PICTURES = 6;

export default async function suggestions(main) {
  const list = h(".stack");
  async function load(limit) {
    const found = await api(withQuery("suggestions", { limit }));
    fill(list,
      found.length ? suggestionCards(found, () => load(limit))
        : empty("Nothing to review", "When two people may be one, they appear here side by side."),
      found.length === limit && action("Show more", () => load(limit + PAGE)));
  }
  await load(PAGE);
  fill(main, heading("Review", h("a.button", { href: withQuery("suggestions", { format: "csv", limit: 10000 }) }, "CSV")),
    h("p.muted", {}, "These people may be one. They stay apart until an operator says so."), list);
}

export function suggestionCards(found, reload) {
  return h(".grid", { style: "--cell: 480px" }, found.map((suggestion) => card(suggestion, reload)));
}

function card({ person, other, probability, people, sightings }, reload) {
  async function decide(verdict) {
    try {
      const answer = await api(`suggestions/${verdict}`, "POST", { person, other });
      toast(answer ? `They are now person ${answer.person}.` : `Persons ${person} and ${other} stay apart.`);
    } finally {
      await reload();
    }
  }
  return h(".card.suggestion", {},
    h(".row", {}, h("h3.grow", {}, "The same person?"), h("span.score", {}, percent(probability))),
    h(".sides", {}, people.map((each, place) => side(each, sightings[place]))),
    isOperator() && h(".row", {},
      action("Same person", () => decide("confirm"), "primary"),
      action("Different people", () => decide("reject"))));
}

// Only a doubtful sighting shows its own probability, which could be taken for the pair's.
const picture = (s) => ((s.probability ?? 1) < SURE ? sightingPicture(s) : thumbnail(s.thumbnail));

function side(person, compared) {
  const others = person.sightings.filter((s) => s.thumbnail !== compared.thumbnail).reverse();
  return h(".side", {},
    h("p", {}, h("a", { href: `#/person/${person.person}` }, `Person ${person.person}`),
      h("span.muted", {}, ` · ${counted(person.sightings.length, "sighting")}`)),
    h(".strip", {}, [compared, ...others].slice(0, PICTURES).map(picture)),
    h("p.muted", {}, `${compared.camera} · ${when(compared.start)}`));
}
