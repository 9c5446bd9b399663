// What would spoil a page for a reader: a list of cases for each kind of fault. And its figures, to be measured.
async (options) => {
  const { within = "article", leastContrast = 3 } = options ?? {};
  const article = document.querySelector(within);
  for (const folded of article.querySelectorAll("details")) folded.open = true;
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);

  const shown = [...article.querySelectorAll("*:not(mjx-container *, svg *)")].filter((each) => each.checkVisibility());
  const ownText = (element) => [...element.childNodes].map((node) => node.nodeValue ?? "").join("").trim();
  const withText = shown.filter(ownText);
  const excerpt = (element) => element.textContent.trim().slice(0, 60);

  // Painting the backgrounds one over another lets the browser do the blending.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const remembered = (compute, known = new Map()) => (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  const luminance = remembered((colours) => {
    for (const colour of colours.split(";")) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => (value / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  });
  const behind = remembered((element) => (element ? `${behind(element.parentElement)};${getComputedStyle(element).backgroundColor}` : "white"));
  const contrast = (element) => {
    const ground = behind(element);
    const both = [ground, `${ground};${getComputedStyle(element).color}`].map((colours) => luminance(colours) + 0.05);
    return Math.max(...both) / Math.min(...both);
  };

  const isCut = (box) => box.scrollWidth > box.clientWidth + 1 && box.clientWidth > 1 && getComputedStyle(box).overflowX !== "visible";
  const isHinted = (box) => (box.closest("div.math") ?? box).nextElementSibling?.matches(".scroll-hint:not([hidden])");
  const excess = (math) => {
    const box = math.querySelector("mjx-container");
    return `${box.scrollWidth - box.clientWidth} px: ${window.MathJax.startup.document.getMathItemsWithin(math)[0]?.math.trim().slice(0, 70)}`;
  };
  const page = document.documentElement;
  return {
    sideways: [page, document.querySelector(".bd-article-container")].filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.scrollWidth),
    cutWithoutHint: shown.filter((box) => isCut(box) && !isHinted(box)).map(excerpt),
    cutFormulas: [...article.querySelectorAll("div.math")].filter((math) => isCut(math.querySelector("mjx-container"))).map(excess),
    cutTables: [...article.querySelectorAll("table")].filter((table) => isCut(table.parentElement)).map(excerpt),
    faint: withText.filter((element) => !element.closest("svg, :disabled, .headerlink") && contrast(element) < leastContrast).map(excerpt),
    rawMarkup: withText.filter((element) => /\{(glue|cite|prf|eq)\b|\\[([]/.test(ownText(element)) && !element.closest("pre")).map(excerpt),
    badFormulas: [...article.querySelectorAll("mjx-merror")].map(excerpt),
    withoutAlt: [...article.querySelectorAll("img")].filter((image) => image.alt.split(" ").length < 4).map((image) => image.src),
    notEnlargeable: [...article.querySelectorAll("img:not(a.enlarge *)")].map((image) => image.alt),
    figures: [...article.querySelectorAll("picture img[src$='.svg']")].map(({ alt, currentSrc, width }) => ({ alt, source: currentSrc, width })),
  };
}
