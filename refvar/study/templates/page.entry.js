const pages = new Map(settings.pages);
const lists = [...pages.keys()];
const COUNTER_TRIES = 2;
const COUNTER_SECONDS = 10;

// FNV-1a, then mixed, so that ids which differ in one character spread over the lists.
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

const listByChance = (id) => lists[hashOf(`${settings.firstDesign} ${id}`) % lists.length];

async function drawList() {
  for (let tries = 0; settings.counter && tries < COUNTER_TRIES; tries++) {
    const { reply } = await post(settings.counter, {}, COUNTER_SECONDS);
    if (Number.isInteger(reply.condition) && reply.condition >= 0) return lists[reply.condition % lists.length];
  }
  return listByChance(participant ?? randomHex(12));
}

function openList(list, choice) {
  query.set("entry", "1");
  location.replace(`${pages.get(list)}?${query}${choice ? `#${choice}` : ""}`);
}

async function enter() {
  const visits = lists.flatMap(visitsTo);
  // An id keeps its list, whose page asks. Without one, a new person on this browser needs a new list.
  if (participant && visits.length) return openList(fullestFirst(visits)[0].list);
  if (takeChoice() !== "anew" && visits.length) {
    const visit = await askWhoseVisit(visits);
    if (visit) return openList(visit.list, "continue");
  }
  byId("status").hidden = false;
  const assigned = stored(assignedListKey);
  const list = pages.has(assigned) ? assigned : await drawList();
  store(assignedListKey, list);
  openList(list, "anew");
}

enter();
