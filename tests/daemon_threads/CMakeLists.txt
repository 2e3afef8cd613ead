weft_test(daemon_threads USES weft::apps weft::sim LABEL threaded)
