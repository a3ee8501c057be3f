import { claimSpec, operatorTable, resourceOf } from "../../../test/operators.ts";

const machine = resourceOf("kubevirt.io/v1", "VirtualMachine", "vm");
const dataVolume = resourceOf("cdi.kubevirt.io/v1beta1", "DataVolume", "root");
const disk = (storage = "10Gi", more = {}) => ({
  storage: { resources: { requests: { storage } }, ...more },
});
const mounting = (name) => ({
  template: { spec: { volumes: [{ name: "disk", dataVolume: { name } }] } },
});
const vm = (spec = disk(), name = "root") =>
  machine({ dataVolumeTemplates: [{ metadata: { name }, spec }], ...mounting(name) });

// biome-ignore format: a table
operatorTable([
  ["creating a machine", [], vm(), "create root"],
  ["deleting a machine", vm(), [], "error data-deleted, delete root"],
  ["renaming a machine, but not its disk", vm(), machine(vm().spec, { name: "new" }), "error data-deleted, create root, delete root"],
  ["renaming its disk", vm(), vm(disk(), "new"), "warning data-abandoned, create new, keep root"],
  ["growing its template", vm(), vm(disk("20Gi")), "warning change-not-applied"],
  ["shrinking its template", vm(), vm(disk("5Gi")), "warning change-not-applied"],
  ["dropping its disk", vm(), machine({}), "warning data-abandoned, keep root"],
  ["stopping it", vm(), machine({ ...vm().spec, runStrategy: "Halted" }), ""],
  ["another class in its template", vm(), vm(disk("10Gi", { storageClassName: "safe" })), "warning change-not-applied"],
  ["deleting a machine that only mounts a DataVolume", [dataVolume(disk()), machine(mounting("root"))], dataVolume(disk()), ""],
  ["deleting a DataVolume", dataVolume({ pvc: claimSpec("1Gi") }), [], "error data-deleted, delete root"],
  ["growing a DataVolume", dataVolume(disk()), dataVolume(disk("20Gi")), "error rejected"],
]);
