#include "api/http/tls.hpp"

#include <gnutls/gnutls.h>

#include "base/files.hpp"

namespace weft::api {

Result<TlsIdentity> load_tls(const std::string& certificate_file, const std::string& key_file) {
    const auto failure = [](const std::string& file, const std::string& cause) {
        return Diagnostic{
            "E8008",
            cause,
            "The API stays off TCP. Give a PEM certificate and its key, without a passphrase, and restart.",
            {.file = file}};
    };
    const std::string& key_path = key_file.empty() ? certificate_file : key_file;
    const auto certificate = read_text_file(certificate_file, 1 << 20);
    if (!certificate) return failure(certificate_file, certificate.error().cause);
    const auto key = read_text_file(key_path, 1 << 20);
    if (!key) return failure(key_path, key.error().cause);

    gnutls_certificate_credentials_t trial = nullptr;
    int status = gnutls_certificate_allocate_credentials(&trial);
    if (status == GNUTLS_E_SUCCESS) {
        status = gnutls_certificate_set_x509_key_file(trial, certificate_file.c_str(), key_path.c_str(),
                                                      GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(trial);
    }
    if (status >= 0) return TlsIdentity{*certificate, *key};
    return failure(certificate_file,
                   fmt::format("cannot be used for TLS with the key in {}: {}", key_path, gnutls_strerror(status)));
}

}  // namespace weft::api
