# From the repository's root, after scripts/release. The context is dist, or dist/arm64:
#   docker build -f examples/deploy/Dockerfile -t clrwatch dist
FROM scratch
COPY clrwatch /clrwatch
# The user "app" of Microsoft's images. It has to be the target's user and group.
USER 1654:1654
EXPOSE 9753
ENTRYPOINT ["/clrwatch"]
CMD ["serve", "--listen", "0.0.0.0:9753"]
