// The images of a message or a result, which come from the daemon's store.

import type { Image } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useAsk } from "../daemon/requests.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { oneLine } from "../words/text.ts";

export function Images({ images }: { images: Image[] }): ReactNode {
  return (
    images.length > 0 && (
      <div className="images">
        {images.map((image, nth) => (
          <Stored key={nth} image={image} />
        ))}
      </div>
    )
  );
}

function Stored({ image }: { image: Image }): ReactNode {
  const { data } = useAsk("blob.get", { id: image.content });
  const [isLarge, setLarge] = useState(false);
  const name = oneLine(image.name);
  if (!data) return <span className="badge">{name}</span>;
  const picture = <img src={`data:${image.media_type};base64,${data}`} alt={name} />;
  return (
    <>
      <button type="button" className="thumbnail" onClick={() => setLarge(true)}>
        {picture}
      </button>
      {isLarge && (
        <Dialog title={name} look="wide" onClose={() => setLarge(false)}>
          <div className="dialog-body">{picture}</div>
        </Dialog>
      )}
    </>
  );
}
