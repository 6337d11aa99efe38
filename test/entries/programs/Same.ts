/** Compiles only if the two types are the same. `any` is the same as no other. */
export const same = <A, B>(
  ..._proof: (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? [] : [never]
) => {}
