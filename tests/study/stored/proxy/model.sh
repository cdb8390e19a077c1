#!/bin/sh
echo run >> "$CALLS"
printf 'day,oil\n0,0\n10,%s\n' "{{ x * k }}" > y.csv
echo "20,$(cat '{{ rock }}')" >> y.csv
