/* Sets apart the code that a streaming agent seldom or never runs.
 *
 * The kernel maps a file 64 KiB or more at a time, so one function in use makes its neighbours
 * resident too. Each paragraph is code that runs together. A stale pattern costs only memory.
 */
SECTIONS {
  .text.seldom : {
    /* The C library has these for each kind of CPU, and uses one kind. */
    *libc.a:*-avx2.o(.text.*) *libc.a:*-avx2-movbe.o(.text.*) *libc.a:*-avx*-unaligned-erms.o(.text.avx)
    *libc.a:*-evex*.o(.text.*) *libc.a:*-avx512*.o(.text.*)
    *libc.a:*-rtm.o(.text.*)
    *libc.a:*-ssse3*.o(.text .text.*) *libc.a:str*cmp*-sse*.o(.text .text.*) *libc.a:strncase*-sse*.o(.text .text.*)
    *libc.a:str*cpy-sse2*.o(.text) *libc.a:st[pr]*cat-sse2*.o(.text) *libc.a:stp*cpy-sse2*.o(.text)

    /* Its formatting, locales and resolver. */
    *libc.a:*printf*.o(.text) *libc.a:strto*[df]_l.o(.text) *libc.a:strtof128_l.o(.text) *libgcc.a:*tf3.o(.text)
    *libc.a:gconv*.o(.text) *libc.a:*locale*.o(.text) *libc.a:*gettext*.o(.text) *libc.a:loadmsgcat.o(.text)
    *libc.a:wfileops.o(.text) *libc.a:wgenops.o(.text) *libc.a:*time*_l.o(.text) *libc.a:tz*.o(.text)
    *libc.a:res_*.o(.text) *libc.a:ns_*.o(.text) *libc.a:nscd*.o(.text) *libc.a:dns-*.o(.text)
    *libc.a:dl-close.o(.text) *libc.a:dl-deps.o(.text) *libc.a:resolv_conf.o(.text) *libc.a:plural*.o(.text)
    *libc.a:files-*.o(.text) *libc.a:getaddrinfo.o(.text) *libc.a:ifaddrs.o(.text)

    /* Panics and error messages. */
    *(.text.*_$LT$rustls*Debug* .text.*_$LT$h2*Debug* .text.*_$LT$webpki*Debug* .text.*_$LT$nodewell*Debug*)
    *(.text.*clap_builder5error* .text.*Usage1?write* .text.*match_arg_error*)
    *libgcc_eh.a:unwind-dw2.o(.text) *(.text.*backtrace_rs* .text._R*5gimli4read* .text._R*9addr2line[0-9]*)
    *(.text._R*14rustc_demangle[0-9]* .text._R*11miniz_oxide7inflate* .text.unlikely._R*4cell4once*)

    /* Cryptography that an aggregator does not ask for. */
    *libring*:*chacha*.o(.text .text.*) *libring*:*-mont*.o(.text) *libring*:*aes_nohw.o(.text.*)
    *(.text.*ring3rsa*KeyPair[48]* .text.*p384* .text.*rustls..client..tls12* .text.*ClientHelloPayload*4read* .text.*client3ech* .text.*h2..server*)

    /* Other commands. */
    *(.text.*nodewell_agent6report[0-9]* .text.*nodewell_agent*prometheus*)
    *(.text.*nodewell_assess*summary* .text.*nodewell_assess*compare* .text.*Policy*sections* .text.*expect7profile*)
    *(.text.*nodewell_collector*snapshot* .text.*nodewell_collector4load* .text._ZN3tar* .text.*clap_builder*help_template* .text.*strsim*)
    *(.text.*generated..Facts*merge_field* .text.*generated..Smart*merge_field*)

    /* Sorting more than 20 items, and shrinking a large map. */
    *(.text._ZN*btree6remove* .text._ZN*BalancingContext*)
    *(.text.*slice4sort*quicksort* .text.*slice4sort*drift* .text.*slice4sort*merge* .text.*slice4sort*heapsort*)
    *(.text.*slice4sort*pivot* .text.*slice4sort*ipnsort* .text.*slice4sort*[0-9]sort[48]* .text.*slice4sort*small_sort*)

    /* Policies, and then the dumps and drives, which a host may not have. */
    *(.text.*toml_parser* .text.*toml_datetime* .text.*toml..de..* .text.*toml2de* .text.*toml..value*serde* .text.*VariantDecoder*)
    *(.text.*serde_core..ser..* .text.*serde_core3ser* .text.*zmij*)
    *(.text.*serde_json..de* .text.*serde_json2de* .text.*serde_json*read* .text.*serde_core..de..[MSV]* .text.*serde_core2de*)
    *(.text.*sources4disk5Watch6health* .text.*sources4disk8describe4nvme* .text.*sources3gpu5probe* .text.*sources4rdma8describe*)
    *(.text.*zbus* .text.*nodewell_collector4dump6decode* .text.*nodewell_collector5smart*)
  }
} INSERT AFTER .text;

SECTIONS {
  .rodata.seldom : {
    *libc.a:C-*.o(.rodata)
    *(.rodata.*zbus* .rodata.*encoding_rs*)
  }
} INSERT AFTER .rodata;
