// Amazon's EBS and EFS.
import {
  alreadyAttached,
  badParameter,
  deviceMissing,
  diskMissing,
  machineMissing,
  otherZone,
  throttled,
  tooManyDisks,
} from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const EFS = "kubernetes-sigs/aws-efs-csi-driver@a4fc6760";
const EFS_UTILS = "aws/efs-utils@def6e74f";
const EBS = "kubernetes-sigs/aws-ebs-csi-driver@429e202e";
const KARPENTER = "aws/karpenter-provider-aws@1d927085";
const MOTO = "getmoto/moto@0af643a5";
const EBS_CLOUD = `${EBS} pkg/cloud/cloud.go`;
const MOUNT_NFS = "linux-nfs/nfs-utils@7acc8b94 utils/mount/error.c";

export function awsErrors(): ErrorRow[] {
  return [...ofDriver(/aws|amazon/, credentials()), ...ebs(), ...efs()];
}

function credentials(): ErrorRow[] {
  return [
    {
      meaning: "AWS does not let the driver's service account assume its IAM role",
      fix: "make the role's trust policy name this cluster's OIDC provider and the controller's namespace and service account, check the annotation eks.amazonaws.com/role-arn, and restart the controller",
      says: {
        AssumeRoleWithWebIdentity: `${EFS} vendor/github.com/aws/aws-sdk-go-v2/service/sts/api_op_AssumeRoleWithWebIdentity.go`,
        WebIdentityErr: `${KARPENTER} website/content/en/docs/troubleshooting.md`,
        InvalidIdentityToken: `${EFS} vendor/github.com/aws/aws-sdk-go-v2/service/sts/types/errors.go`,
      },
    },
    {
      meaning: "the driver has no AWS credentials that work",
      fix: "give the controller's service account an IAM role, through EKS Pod Identity or the annotation eks.amazonaws.com/role-arn, and restart the controller. To use the node's role, the instance metadata's hop limit must be 2",
      says: {
        NoCredentialProviders: `${EFS} docs/install.md`,
        "no EC2 IMDS role found": `${EFS} vendor/github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds/provider.go`,
        "failed to refresh cached credentials": `${EFS} vendor/github.com/aws/aws-sdk-go-v2/aws/credential_cache.go`,
        AuthFailure: `${KARPENTER} pkg/errors/errors.go`,
        InvalidClientTokenId: `${MOTO} moto/core/exceptions.py`,
        "Unsuccessful retrieval of AWS security credentials": `${EFS_UTILS} src/efs_utils_common/aws_credentials.py`,
      },
    },
    {
      meaning: "the driver's IAM role lacks a permission",
      fix: "attach AmazonEBSCSIDriverPolicy or AmazonEFSCSIDriverPolicy to the role that the driver's controller uses, and check that its service account really gets that role, and not the node's",
      says: {
        UnauthorizedOperation: `${KARPENTER} pkg/errors/errors.go`,
        "Please ensure you have the right AWS permissions": `${EFS} pkg/driver/controller.go`,
        "is not authorized to perform": `${MOTO} moto/account/exceptions.py`,
      },
    },
    {
      ...throttled,
      says: {
        RequestLimitExceeded: `${KARPENTER} pkg/errors/errors.go`,
        ThrottlingException: `${EFS} vendor/github.com/aws/aws-sdk-go-v2/aws/retry/standard.go`,
      },
    },
  ];
}

function ebs(): ErrorRow[] {
  return ofDriver(/ebs\.csi|aws-ebs/, [
    {
      meaning:
        "EC2 drops the new volume at once, as it does if the driver may not use the encryption key",
      fix: "check that the KMS key exists in this region and is enabled, and let the driver's role use it: kms:CreateGrant, kms:GenerateDataKeyWithoutPlaintext and kms:Decrypt. With encryption by default, that is the account's default key",
      fields: ["kmsKeyId", "encrypted"],
      stage: "provision",
      says: {
        "InvalidVolume.NotFound": EBS_CLOUD,
        "parameters on this idempotent request are inconsistent": EBS_CLOUD,
        IdempotentParameterMismatch: EBS_CLOUD,
        "failed to create encrypted volume":
          "kubernetes/legacy-cloud-providers@23e4bd51 aws/aws.go",
      },
    },
    {
      meaning:
        "the new volume does not become available, often because the driver may not use the encryption key",
      fix: "look at the volume in EC2, and check that the driver's role may use the KMS key, with kms:CreateGrant",
      fields: ["kmsKeyId"],
      tells: "kind",
      says: {
        "timed out waiting for volume to create": EBS_CLOUD,
        "failed to get an available volume":
          "kubernetes-sigs/aws-ebs-csi-driver@e92b955f pkg/cloud/cloud.go",
      },
    },
    {
      meaning: "the account has reached its EBS quota in this region",
      fix: "ask for more storage or IOPS of this volume type in Service Quotas, or delete volumes that nothing needs",
      fields: ["type"],
      says: {
        VolumeLimitExceeded: EBS_CLOUD,
        MaxIOPSLimitExceeded: EBS_CLOUD,
      },
    },
    {
      ...tooManyDisks,
      says: {
        AttachmentLimitExceeded: EBS_CLOUD,
        "Attachment limit exceeded": `${EBS} pkg/driver/controller.go`,
        "there are no names available": `${EBS} pkg/cloud/devicemanager/allocator.go`,
      },
    },
    { ...alreadyAttached, says: { VolumeInUse: `${MOTO} moto/ec2/exceptions.py` } },
    {
      ...otherZone,
      says: {
        "InvalidVolume.ZoneMismatch":
          "dstackai/dstack@511c318c src/dstack/_internal/core/backends/aws/compute.py",
      },
    },
    { ...diskMissing, says: { "InvalidVolume.NotFound": EBS_CLOUD } },
    {
      ...machineMissing,
      says: {
        "InvalidInstanceID.NotFound": EBS_CLOUD,
        'desc = Instance " … " not found':
          "kubernetes-sigs/aws-ebs-csi-driver@38b60ac2 pkg/driver/controller.go",
      },
    },
    {
      meaning: "EC2 has not finished attaching the disk",
      fix: "force the disk to detach in EC2, and move the pod to another node; an instance on which this recurs needs a restart",
      says: { "stuck in attaching state": EBS_CLOUD },
    },
    {
      meaning: "the disk or the instance is in a state in which EC2 does not attach it",
      fix: "look at both in EC2: the disk must be available, and the instance running",
      mayPass: true,
      says: { IncorrectState: EBS_CLOUD },
    },
    { ...deviceMissing, says: { "Failed to find device path": `${EBS} pkg/driver/node.go` } },
    {
      meaning: "EBS attaches only io2 block volumes to several nodes",
      fix: "ask for ReadWriteOnce, or use EFS for a shared file system",
      fields: ["type"],
      says: { "multi-attach is only supported for io2": EBS_CLOUD },
    },
    {
      ...badParameter,
      says: {
        "Could not parse invalid": `${EBS} pkg/driver/controller.go`,
        "Invalid tag value": `${EBS} pkg/driver/controller.go`,
      },
    },
    {
      meaning: "EC2 refuses this combination of type, size, IOPS and throughput",
      fix: "bring the class's parameters and the claim's size within the limits of the volume type",
      fields: ["iops", "iopsPerGB", "throughput", "type"],
      stage: "provision",
      says: {
        InvalidParameterCombination: EBS_CLOUD,
        InvalidParameterValue: EBS_CLOUD,
      },
    },
  ]);
}

function efs(): ErrorRow[] {
  return ofDriver(/efs\.csi/, [
    {
      meaning: "the EFS server denies the mount",
      fix: "let the file system's policy allow elasticfilesystem:ClientMount for the node plugin's role, and add the mount options tls and iam if the policy asks for them. Check too that the access point exists, and can create its root directory",
      needsDriver: true,
      says: { "access denied by server": MOUNT_NFS },
    },
    {
      meaning: "the file system's name does not resolve on the node",
      fix: "check the file system's id, create a mount target in the node's zone and VPC, and turn on the VPC's DNS resolution and host names",
      fields: ["volumeHandle"],
      says: {
        "Failed to resolve … check that your file system ID is correct": `${EFS_UTILS} src/mount_efs/dns_resolver.py`,
        "No matching mount target in the az": `${EFS_UTILS} src/efs_utils_common/metadata.py`,
        "Cannot find mount target": `${EFS_UTILS} src/efs_utils_common/metadata.py`,
      },
    },
    {
      meaning: "the node does not reach the file system's mount target",
      fix: "let the mount target's security group accept TCP port 2049 from the nodes, and check that the node's zone has a mount target",
      needsDriver: true,
      says: {
        "Connection to the mount target IP address": `${EFS_UTILS} src/efs_utils_common/network_utils.py`,
        "Cannot connect to file system mount target": `${EFS_UTILS} src/mount_efs/dns_resolver.py`,
        "Connection timed out": MOUNT_NFS,
        "Connection reset by peer": MOUNT_NFS,
      },
    },
    {
      meaning:
        "the mount has not answered in time, which usually means that the node does not reach the mount target",
      fix: "let the mount target's security group accept TCP port 2049 from the nodes, and check that the node's zone has a mount target",
      stage: "mount",
      tells: "symptom",
      mayPass: true,
      needsDriver: true,
      says: {
        "Mount attempt … failed due to": `${EFS_UTILS} src/efs_utils_common/mount_utils.py`,
        "code = DeadlineExceeded":
          "kubernetes-csi/external-attacher@e6106024 vendor/google.golang.org/grpc/codes/code_string.go",
      },
    },
    {
      meaning:
        "the class names a file system that does not exist in the driver's account and region",
      fix: "correct fileSystemId",
      fields: ["fileSystemId"],
      says: { "File System does not exist": `${EFS} pkg/driver/controller.go` },
    },
    {
      meaning: "the file system has no room for another access point",
      fix: "delete access points that nothing needs, widen the range of group ids, or add a class for another file system",
      fields: ["gidRangeEnd", "fileSystemId"],
      says: {
        AccessPointLimitExceeded: `${EFS} vendor/github.com/aws/aws-sdk-go-v2/service/efs/types/errors.go`,
        "Failed to locate a free GID": `${EFS} pkg/driver/gid_allocator.go`,
      },
    },
    {
      ...badParameter,
      meaning: "the class lacks a parameter that the driver needs",
      fix: "give the class provisioningMode: efs-ap, fileSystemId and directoryPerms",
      stage: "provision",
      needsDriver: true,
      says: { "desc = Missing … parameter": `${EFS} pkg/driver/controller.go` },
    },
    {
      meaning: "a mount option needs another",
      fix: "add tls to the mount options",
      fields: ["mountOptions"],
      says: {
        'The "tls" option is required': `${EFS_UTILS} src/efs_utils_common/mount_options.py`,
      },
    },
  ]);
}
