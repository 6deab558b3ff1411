// Images that a person pastes, drops or picks, on their way to a message.

import type { Attachment } from "@reasonix/client";
import { useState } from "react";
import { tell } from "../ui/toasts.ts";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_BYTES = 4 << 20;

export interface Attached extends Attachment {
  type: string;
}

export interface Attachments {
  images: Attached[];
  add: (files: Iterable<File>) => void;
  remove: (gone: (image: Attached) => boolean) => void;
}

export function useAttachments(): Attachments {
  const [images, setImages] = useState<Attached[]>([]);
  const add = (files: Iterable<File>): void => {
    for (const file of files) {
      const refuse = (more: string): void => tell({ text: `${file.name} was not attached`, more, isBad: true });
      if (!IMAGE_TYPES.includes(file.type)) refuse("Use a PNG, JPEG, GIF or WebP image, or name a file with @.");
      else if (file.size > MAX_BYTES) refuse("It is over 4 MiB. Crop it or scale it down.");
      else {
        const reader = new FileReader();
        reader.onerror = () => refuse("It could not be read.");
        reader.onload = () => {
          const data = (reader.result as string).replace(/^.*?,/, "");
          setImages((old) => [...old, { name: file.name, type: file.type, data }]);
        };
        reader.readAsDataURL(file);
      }
    }
  };
  return { images, add, remove: (gone) => setImages((old) => old.filter((image) => !gone(image))) };
}
