weft_test(sa_threads USES weft::sa weft::store LABEL threaded)
