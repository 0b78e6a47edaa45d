// Galleries of tiles: see pictures.h.

const NEGATIVE = [217, 72, 15];
const ZERO = [248, 249, 251];
const POSITIVE = [24, 46, 130];

function drawTile(gallery, levels) {
  const canvas = fill(html("canvas"), { width: gallery.width, height: gallery.height }, []);
  const image = new ImageData(gallery.width, gallery.height);
  levels.forEach((level, pixel) => {
    const share = Math.abs(level) / data.full_level;
    const full = level < 0 ? NEGATIVE : POSITIVE;
    image.data.set([...ZERO.map((zero, channel) => zero + share * (full[channel] - zero)), 255], 4 * pixel);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawGallery(gallery) {
  const tiles = gallery.tiles.map((levels) => drawTile(gallery, levels));
  if (gallery.is_image) return html("div.tiles", tiles);
  tiles[0].style.height = `${Math.min(24 * gallery.height, 130)}px`;
  return html("div.matrix", tiles);
}

function galleryFigure(gallery) {
  const count = gallery.total > gallery.tiles.length ? `${gallery.tiles.length} of ${gallery.total}` : "";
  return figure(gallery.name, count, drawGallery(gallery));
}
