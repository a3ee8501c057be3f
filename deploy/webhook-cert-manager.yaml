# The webhook's certificate, for a cluster that has cert-manager. Apply it after webhook.yaml.
#
# A lasting CA signs it. A renewal reaches the API server's caBundle at once and the pods a minute
# later, so with a self-signed certificate every request in between would pass unchecked.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stowage-webhook-self-signed
  namespace: stowage
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stowage-webhook-ca
  namespace: stowage
spec:
  isCA: true
  commonName: stowage-webhook-ca
  secretName: stowage-webhook-ca
  duration: 87600h
  # With the same key, certificates from before and after the CA's own renewal verify under both.
  privateKey: { rotationPolicy: Never }
  issuerRef: { name: stowage-webhook-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stowage-webhook
  namespace: stowage
spec:
  ca: { secretName: stowage-webhook-ca }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stowage-webhook
  namespace: stowage
spec:
  secretName: stowage-webhook-tls
  dnsNames: [stowage-webhook.stowage.svc]
  issuerRef: { name: stowage-webhook }
