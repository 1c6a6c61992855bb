# Build from the root of the checkout: docker build -f deploy/Dockerfile -t toolgate .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /toolgate ./cmd/toolgate

FROM alpine:3
RUN adduser -D -H -u 10001 toolgate && install -d -o toolgate /data
COPY --from=build /toolgate /usr/local/bin/
COPY LICENSE NOTICE /usr/share/doc/toolgate/
USER 10001
ENV XDG_DATA_HOME=/data
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["toolgate"]
CMD ["serve", "--listen", ":8080"]
