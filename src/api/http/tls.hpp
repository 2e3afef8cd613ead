// The certificate and key for HTTPS. They are checked on loading, because the HTTP server would not say why it fails.
#pragma once

#include <string>

#include "base/result.hpp"

namespace weft::api {

// Both in PEM.
struct TlsIdentity {
    std::string certificate, key;
};

// Without a `key_file`, the key is in the certificate's file.
Result<TlsIdentity> load_tls(const std::string& certificate_file, const std::string& key_file);

}  // namespace weft::api
