# One clrwatch on each node, for every .NET process there. See docs/containers.md.
# Put in the image that you built from the Dockerfile here.
apiVersion: v1
kind: Namespace
metadata:
  name: clrwatch
  labels:
    # No stricter level allows hostPID, hostPath or SYS_PTRACE.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: clrwatch
  namespace: clrwatch
spec:
  selector:
    matchLabels:
      app: clrwatch
  template:
    metadata:
      labels:
        app: clrwatch
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9753"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      # A dump under way cannot be cancelled, and is waited for.
      terminationGracePeriodSeconds: 300
      # Added capabilities take effect only for root.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: clrwatch
          image: registry.example/clrwatch:1
          args:
            - serve
            - --listen=0.0.0.0:9753
            - --dump-when=memory > 85%
            - --dump-dir=/dumps
          ports:
            - name: metrics
              containerPort: 9753
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_PTRACE # to look into another user's /proc/PID, and to read its memory
                - DAC_OVERRIDE # to open its socket
                - CHOWN # to lend it a folder for a dump; without --dump-when, it can go
          volumeMounts:
            - name: dumps
              mountPath: /dumps
      volumes:
        - name: dumps
          hostPath:
            path: /var/lib/clrwatch
            type: DirectoryOrCreate
