// Listings, coloured by Prism.

// It suits the graph's dump too.
Prism.languages.ign = {
  comment: /#.*/,
  string: /"[^"\n]*"/,
  keyword: /^[ \t]*(?:clamp|const|energy|error(?: held)?|fn|index|input|learn|let|output|pair|param|phase|potential|rate|report|rule|shared|slack|solve|start|train|unit|use)\b/m,
  function: /\b[a-z_]\w*(?=\()/i,
  number: /(?<![%\w.])\d+(?:\.\d+)?(?:e[-+]?\d+)?/i,
};

function tokenNodes(token) {
  if (typeof token === "string") return token;
  if (Array.isArray(token)) return token.map(tokenNodes);
  return html(`span.${token.type}`, tokenNodes(token.content));
}

function drawListing(listing, language) {
  if (listing.error) return html("pre.failure", listing.error);
  const code = html("code");
  // There are too many to pass as the arguments of one call.
  for (const token of Prism.tokenize(listing.text, Prism.languages[language])) fill(code, {}, [tokenNodes(token)]);
  const numbers = listing.text.trimEnd().split("\n").map((_, place) => place + 1).join("\n");
  return [
    html("pre.listing", html("span.numbers", numbers), code),
    listing.omitted && html("p", `${listing.omitted} more bytes are left out. "settle compile --emit" prints them all.`),
  ];
}
