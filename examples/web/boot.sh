#!/bin/sh
page="$greeting from $(hostname)"
while true; do
    printf 'HTTP/1.0 200 OK\r\n\r\n%s\n' "$page" | nc -l -p 80
done &
