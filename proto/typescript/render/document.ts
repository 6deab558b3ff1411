// The parts of the answer to `rpc.discover` that are rendered.

import type { JSONSchema } from "json-schema-to-typescript";

export interface Document {
  methods: {
    name: string;
    description: string;
    params: { name: string; required: boolean; schema: JSONSchema }[];
    result: { schema: JSONSchema };
  }[];
  components: { schemas: Record<string, JSONSchema>; errors: Record<string, unknown> };
}
