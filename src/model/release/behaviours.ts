/** The minors in which a behaviour holds: from `since`, and before `until`. */
export interface MinorRange {
  readonly since?: number;
  readonly until?: number;
}

/** Everything that differs by release and has no feature gate. */
export const behaviours = {
  // Admission of claims
  newestDefaultClassWins: { since: 26 },
  dataSourceRef: { since: 22 },
  dataSourceRefNamespace: { since: 26 },
  dataSourceGroupChecked: { since: 29 },
  readWriteOncePodStandsAlone: { since: 22 },
  expansionIsOptional: { until: 24 },
  claimsHaveAttributesClass: { since: 29 },
  onlyBoundClaimsChangeAttributes: { since: 31 },
  unappliedAttributesMayBeCleared: { since: 34 },
  quotaByAttributesClass: { since: 33 },

  // Admission of other storage kinds
  selectorValuesChecked: { since: 26 },
  nodeSelectorValuesChecked: { since: 33 },
  csiSecretNamesAreLabels: { until: 27 },
  volumeAffinityMayLeaveBetaLabels: { since: 27 },
  attributesClassesProtectedAtAdmission: { since: 33 },
  volumesKeepGatedAttributesClass: { since: 29, until: 31 },
  nodeIdsOf192: { since: 22 },
  nodeIdsOf256: { since: 23 },
  emptyParametersAreAChange: { until: 36 },
  driverCapacityMayChange: { since: 23 },
  driverMountSettingsMayChange: { since: 30 },
  namespacesLabelThemselves: { since: 21 },

  // Admission of pods and workloads
  ephemeralVolumesAsDevices: { since: 23 },
  imageVolumes: { since: 31 },
  imageVolumeSubPaths: { since: 33 },
  replicatedGceDisksAreReadOnly: { until: 29 },
  statefulSetsHaveRetention: { since: 23 },
  statefulSetsHaveOrdinals: { since: 26 },
  statefulSetNamesAreLabels: { since: 27 },
  statefulSetServiceNameChecked: { since: 33 },
  statefulSetHistoryMayChange: { since: 33 },
  statefulSetTemplatesChecked: { since: 34 },

  // API warnings
  warnsOfPods: { since: 22 },
  warnsOfDuplicateVolumes: { until: 28 },
  warnsOfStorageTopology: { since: 25 },
  warnsOfGlusterfs: { since: 25 },
  warnsOfFractionalClaims: { since: 26 },
  warnsOfHostnames: { since: 27 },
  warningsDateRemovals: { since: 27 },
  warnsOfBetaClass: { since: 28 },
  warnsOfRetiredVolumes: { since: 28 },
  warnsOfNullSelectors: { since: 28 },
  warnsOfRecycling: { since: 30 },
  warnsOfBetaMountOptions: { since: 31 },
  warnsOfObsoleteLabels: { since: 31 },
  warnsOfOverlappingFiles: { since: 32 },
  warnsThatGitRepoIsOff: { since: 33 },

  // Controllers
  gaProvisionerAnnotation: { since: 23 },
  defaultedClaimIsProvisionedAtOnce: { until: 26 },
  inTreeDeletionFinalizer: { since: 24 },
  bindingComparesAttributesClass: { since: 31 },
  forcedDetachOnlyFromUnreadyNodes: { since: 25 },
  allocatedResourceStatuses: { since: 28 },
  statefulSetControlsClaims: { since: 31 },
  statefulSetRecreatesClaims: { since: 27 },
  // Late patches of 1.26 and 1.27 have this too.
  parallelPodsAreCreatedInBatches: { since: 28 },
  staticCsiVolumesAreLeftToDrivers: { since: 30 },

  // Scheduling
  betaZoneLabelMatchesGaNode: { since: 29 },
  inTreeAttachLimits: { until: 31 },
  // Late patches of 1.29 to 1.31 have this too.
  attachmentsCountTowardsLimit: { since: 32 },
  ephemeralVolumesCountTowardsLimit: { since: 23 },
  inlineMigratedDisksCountTowardsLimit: { since: 25 },
  spreadCountsOnlyEligibleNodes: { since: 24 },
  emptySpreadSelectorCountsNothing: { since: 27 },
} as const satisfies Record<string, MinorRange>;

export type Behaviour = keyof typeof behaviours;
