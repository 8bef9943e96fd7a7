// The user's own photos. They are too large for the address, which holds only their keys.

import { call } from "./api.js";

const LONGEST_SIDE = 768;
export const MAX_PHOTOS = 4;

/** Check a file, and keep it. A file that is no photo is refused here, so it never gets into a request. */
export async function addPhoto(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`“${file.name}” is not a photo that this browser can open. Use a JPEG, PNG or WebP file.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const paint = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  paint.fillRect(0, 0, width, height);
  paint.drawImage(bitmap, 0, 0, width, height);
  const picture = canvas.toDataURL("image/jpeg", 0.92);
  const { slots } = await call("look", { photos: [{ data: picture.split(",")[1] }] });
  const key = `photo/${Date.now()}`;
  keep(key, picture);
  return { key, title: file.name, slot: slots[0] };
}

/** When the browser's store is full, the oldest photos make room. */
function keep(key, picture) {
  try {
    sessionStorage[key] = picture;
  } catch {
    const [oldest] = Object.keys(sessionStorage).filter((each) => each.startsWith("photo/")).sort();
    if (!oldest) throw new Error("This browser has no room to keep the photo.");
    sessionStorage.removeItem(oldest);
    keep(key, picture);
  }
}

export const isAtHand = (photo) => String(photo?.key).startsWith("photo/") && photo.key in sessionStorage;

/** Answers call the photos photo-1, photo-2, ... */
export const asItems = (photos) =>
  photos.map((photo, place) => ({ ...photo, item_id: `photo-${place + 1}`, picture: sessionStorage[photo.key] }));

export const asUploads = (photos) =>
  photos.length ? photos.map(({ key, slot }) => ({ data: sessionStorage[key].split(",")[1], slot })) : undefined;
