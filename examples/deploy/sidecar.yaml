# clrwatch beside one service, with no capability. See docs/containers.md.
# Put in your app's image, and the one that you built from the Dockerfile here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9753"
    spec:
      shareProcessNamespace: true
      # Both containers need the same user and the same group.
      securityContext:
        runAsUser: 1654
        runAsGroup: 1654
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: app
          image: registry.example/shop:1
          resources:
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            # At the same path as below, so that a dump need not pass through the app's /tmp.
            - name: dumps
              mountPath: /dumps
        - name: clrwatch
          image: registry.example/clrwatch:1
          args:
            - serve
            - --listen=0.0.0.0:9753
            - --dump-when=memory > 85%
            - --dump-dir=/dumps
            - --max-dump-bytes=4GB
          ports:
            - name: metrics
              containerPort: 9753
          # No readiness probe: it would take the app out of service along with clrwatch.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 128Mi
          # If the app is too near a limit to write its own dump, clrwatch reads its memory. On a
          # node with Yama (kernel.yama.ptrace_scope is 1 or 2) that takes SYS_PTRACE, which works
          # only for root: docs/containers.md has the settings.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: dumps
              mountPath: /dumps
      volumes:
        # A pod that passes sizeLimit is evicted: keep it over twice --max-dump-bytes.
        - name: dumps
          emptyDir:
            sizeLimit: 10Gi
