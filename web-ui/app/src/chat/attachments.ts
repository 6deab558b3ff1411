// Images that a person pastes, drops or picks, on their way to a message. They are part of its draft.

import { useEffect } from "react";
import { create } from "zustand";
import { tell } from "../ui/toasts.ts";
import { type Attached, loadImages, saveImages } from "./imageStorage.ts";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const NONE: Attached[] = [];

const useImagesByDraft = create<Partial<Record<string, Attached[]>>>(() => ({}));
let lastChange = Promise.resolve();

/** Changes are made one after another. Where storage fails, the images last as long as the page. */
export function changeImages(draft: string, change: (images: Attached[]) => Attached[]): Promise<void> {
  lastChange = lastChange.then(async () => {
    const before = useImagesByDraft.getState()[draft] ?? (await loadImages(draft).catch(() => NONE));
    const after = change(before);
    if (after !== before) await saveImages(draft, after).catch(() => undefined);
    useImagesByDraft.setState({ [draft]: after });
  });
  return lastChange;
}

export async function moveImages(from: string, to: string): Promise<void> {
  const moved = useImagesByDraft.getState()[from] ?? NONE;
  await Promise.all([changeImages(to, (images) => [...images, ...moved]), changeImages(from, () => NONE)]);
}

export interface Attachments {
  images: Attached[];
  add: (files: Iterable<File>) => void;
  remove: (gone: (image: Attached) => boolean) => Promise<void>;
}

export function useAttachments(draft: string, maxBytes = Infinity): Attachments {
  const images = useImagesByDraft((all) => all[draft] ?? NONE);
  useEffect(() => void changeImages(draft, (kept) => kept), [draft]);
  const add = (files: Iterable<File>): void => {
    for (const file of files) {
      const refuse = (more: string): void => tell({ text: `${file.name} was not attached`, more, isBad: true });
      if (!IMAGE_TYPES.includes(file.type)) refuse("Use a PNG, JPEG, GIF or WebP image, or name a file with @.");
      else if (file.size > maxBytes)
        refuse(`It is over ${Number((maxBytes / 1e6).toFixed(2))} MB. Crop it or scale it down.`);
      else {
        const reader = new FileReader();
        reader.onerror = () => refuse("It could not be read.");
        reader.onload = () => {
          const data = (reader.result as string).replace(/^.*?,/, "");
          void changeImages(draft, (old) => [...old, { name: file.name, type: file.type, data }]);
        };
        reader.readAsDataURL(file);
      }
    }
  };
  return { images, add, remove: (gone) => changeImages(draft, (old) => old.filter((image) => !gone(image))) };
}
