/** A JSON-RPC `error`. */
export class RpcError extends Error {
  constructor(error: { code: number; message: string; data?: any });
  code: number;
  data: any;
}

/** The rules said no. `data` holds the refusal's other fields, such as a conflict's `current`. */
export class Refusal extends Error {
  constructor(refusal: { code: string; [field: string]: any });
  code: string;
  data: Record<string, any>;
}
