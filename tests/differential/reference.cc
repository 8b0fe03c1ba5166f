// Prints libmodsecurity's verdicts as the benchmark's peer does, adding the response phases and
// each rule's last message.
//
//   g++ -O1 -std=c++17 reference.cc -o reference -lmodsecurity
//   reference RULES.conf REQUESTS.jsonl

#define main peer_main
#include "../../benches/peers/modsec.cc"
#undef main

static bool inspect_response(Transaction &transaction, const Json &response) {
    for (const Json &pair : response.at("headers")) {
        transaction.addResponseHeader(pair.at(0).get<std::string>(), pair.at(1).get<std::string>());
    }
    transaction.processResponseHeaders(response.at("status"), "HTTP/1.1");
    if (blocked(transaction)) return true;
    std::string body = decode_base64(response.at("body_base64").get<std::string>());
    transaction.appendResponseBody(reinterpret_cast<const unsigned char *>(body.data()), body.size());
    transaction.processResponseBody();
    return blocked(transaction);
}

int main(int argc, char **argv) {
    modsecurity::ModSecurity engine;
    engine.setServerLogCb([](void *, const void *) {}, modsecurity::RuleMessageLogProperty);
    modsecurity::RulesSet rules;
    if (argc != 3 || rules.loadFromUri(argv[1]) < 0) {
        std::cerr << "usage: reference RULES.conf REQUESTS.jsonl\n" << rules.getParserError() << '\n';
        return 2;
    }
    std::ifstream requests(argv[2]);
    for (std::string line; std::getline(requests, line);) {
        Json record = Json::parse(line), details = Json::array();
        Transaction transaction(&engine, &rules, nullptr);
        bool block = inspect(transaction, parse_request(0, record)) ||
                     (record.contains("response") && inspect_response(transaction, record["response"]));
        for (const auto &message : transaction.m_rulesMessages) {
            details.push_back({{"id", std::to_string(message.m_ruleId)}, {"message", message.m_message}});
        }
        Json verdict{{"action", block ? "block" : "allow"}, {"matched", matched_ids(transaction)}, {"details", details}};
        std::cout << verdict.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
    }
    return 0;
}
