/** On its own, so that knowing it loads nothing of the driver. */
export const BUILT_IN_DRIVER = "csi.stowage.dev";
