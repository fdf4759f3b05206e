#!/bin/sh
# Prints what a build or a test run would, for the pages to show. The tests fail if ./broken exists.
set -eu
say() { printf '\033[1;32m%12s\033[0m %s\n' "$1" "$2"; }

if [ "$1" = build ]; then
  for crate in 'glam v0.30.4' 'rayon v1.11.0' 'image v0.25.8' 'renderer v2.4.0'; do
    say Compiling "$crate"
    awk 'BEGIN { for (n = 0; n < 300000; n++) held[n] = n * n }'
  done
  say Finished 'test profile [unoptimized + debuginfo]'
  exit
fi

say Running 'unittests src/lib.rs'
printf '\nrunning 6 tests\n'
for name in bvh::splits_on_the_longest_axis camera::rays_cover_the_film film::gamma_round_trips \
  light::area_lights_conserve_energy mesh::normals_point_out; do
  printf 'test %s ... \033[32mok\033[0m\n' "$name"
done
echo '<script>alert(1)</script>' >"$NODEWELL_RUN_OUTPUTS/report.html"
head -c 48000 /dev/zero >"$NODEWELL_RUN_OUTPUTS/tiles-diff.png"
[ -e broken ] || exit 0
printf 'test tile::neighbours_share_an_edge ... \033[31mFAILED\033[0m\n\n'
cat <<'END'
thread 'tile::neighbours_share_an_edge' panicked at src/tile.rs:212:9:
assertion `left == right` failed
  left: Rect { x: 64, y: 0, width: 63, height: 64 }
 right: Rect { x: 64, y: 0, width: 64, height: 64 }

END
printf 'test result: \033[31mFAILED\033[0m. 5 passed; 1 failed\n'
exit 101
