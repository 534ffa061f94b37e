// Search by id or display name, ignoring case and accents.

// These letters have no Unicode decomposition.
const BASE_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };

function foldText(text) {
  const unaccented = text.normalize("NFKD").replace(/\p{Mn}/gu, "");
  return unaccented.toLowerCase().replace(/[øłđıßæœ]/g, (letter) => BASE_LETTERS[letter]);
}

const getSearchFields = memoizeLast(() =>
  [data.ids, data.names].filter(Boolean).map((texts) => texts.map((text) => foldText(text ?? ""))),
);

// Exact matches rank first, then prefix matches, then substring matches.
function filterNodes(nodes, text) {
  const term = foldText(text);
  const fields = getSearchFields();
  const exact = [];
  const prefix = [];
  const substring = [];
  for (const node of nodes) {
    if (!fields.some((texts) => texts[node].includes(term))) continue;
    if (data.ids[node] === text) exact.unshift(node);
    else if (fields.some((texts) => texts[node] === term)) exact.push(node);
    else (fields.some((texts) => texts[node].startsWith(term)) ? prefix : substring).push(node);
  }
  return exact.concat(prefix, substring);
}

const getExactIndex = memoizeLast(() => {
  const index = new Map();
  for (const texts of getSearchFields()) {
    texts.forEach((text, node) => index.get(text)?.push(node) ?? index.set(text, [node]));
  }
  index.delete("");
  return index;
});

// Split `text` at the first of `separators`, and split further only the terms that name no node.
function matchList(text, [separator, ...finerSeparators]) {
  const terms = text.split(separator).map((term) => term.trim());
  return terms.filter(Boolean).flatMap((term) => {
    const nodes = getExactIndex().get(foldText(term));
    if (nodes) return [{ term, nodes }];
    const parts = finerSeparators.length ? matchList(term, finerSeparators) : [];
    return parts.some((part) => part.nodes.length) ? parts : [{ term, nodes: [] }];
  });
}

// A query is a substring or else a list. The terms of a list must match in full, so that CDC2 does not mark CDC28.
const searchNodes = memoizeLast((query) => {
  const nodes = filterNodes(allNodes, query.trim());
  if (nodes.length) return { nodes, unmatchedTerms: [], isList: false };
  const matches = matchList(query, [/[\n\t]/, /[,;]/, /[\s"']/]);
  return {
    nodes: [...new Set(matches.flatMap((match) => match.nodes))],
    unmatchedTerms: matches.filter((match) => !match.nodes.length).map((match) => match.term),
    isList: true,
  };
});
