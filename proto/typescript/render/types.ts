// Renders the OpenRPC document as TypeScript.

import { compile, type JSONSchema } from "json-schema-to-typescript";
import type { Document } from "./document.ts";

function record(entries: [string, JSONSchema][], required = entries.map(([name]) => name)): JSONSchema {
  return { type: "object", properties: Object.fromEntries(entries), required };
}

/** Restates what the compiler gets wrong. */
function simplify(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const { $ref, allOf, anyOf, oneOf, properties, required, description } = value as JSONSchema;
  // It would copy a described reference under a new name.
  const reference = $ref ?? (allOf?.length === 1 ? allOf[0]?.$ref : undefined);
  const named = reference && { tsType: reference.split("/").at(-1) };
  // It would drop the fields beside a flattened struct or enum.
  const flattened = named || (oneOf && { oneOf }) || (anyOf && { anyOf });
  if (flattened && properties) return { description, allOf: [{ type: "object", properties, required }, flattened] };
  return named ? { description, ...named } : value;
}

export async function types({ methods, components }: Document): Promise<string> {
  const table = record(
    methods.map(({ name, description, params, result }) => {
      const required = params.filter((param) => param.required).map((param) => param.name);
      const fields = params.map(({ name, schema }): [string, JSONSchema] => [name, schema]);
      const taken = fields.length > 0 ? record(fields, required) : { tsType: "Record<string, never>" };
      return [name, { description, ...record(Object.entries({ params: taken, result: result.schema })) }];
    }),
  );
  const all = { Methods: table, ProblemKind: { enum: Object.keys(components.errors) }, ...components.schemas };
  const options = { bannerComment: "", additionalProperties: false, style: { printWidth: 120 } };
  const declarations = Object.entries(all).map(([name, schema]) =>
    compile(JSON.parse(JSON.stringify(schema), simplify) as JSONSchema, name, options),
  );
  const banner = "// The daemon's methods and types. `npm run generate` writes this file from `rpc.discover`.\n";
  const taking = ["env", "once"].map((param) => {
    const names = methods.filter(({ params }) => params.some(({ name }) => name === param)).map(({ name }) => name);
    const list = names.map((name) => `\n  "${name}",`).join("");
    return `export const TAKES_${param.toUpperCase()}: ReadonlySet<string> = new Set<keyof Methods>([${list}${list && "\n"}]);\n`;
  });
  return [banner, ...taking, ...(await Promise.all(declarations))].join("\n");
}
