import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree. Components that `useStore` it render again when it changes. */
export class Store<T> extends EventTarget {
  value: T;

  constructor(value: T) {
    super();
    this.value = value;
  }

  set(value: T): void {
    this.value = value;
    this.dispatchEvent(new Event("change"));
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    const follow = (): void => setSeen(store.value);
    follow();
    store.addEventListener("change", follow);
    return () => store.removeEventListener("change", follow);
  }, [store]);
  return store.value;
}
