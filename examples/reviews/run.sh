#!/bin/sh
# Four small models label 150 reviews, which a language model wrote and labelled.
# The truth of 50 is there to fit on. That of the other 100 is held back for scoring.
set -eu
here=$(dirname "$0")
out=example-output
mkdir -p $out

crowdwise run "$here/reviews.csv" --panel "$here/panel.toml" \
    --record $out/answers.csv --save $out/combiner.json --report $out/report.html \
    --keep -o $out/labels.csv
