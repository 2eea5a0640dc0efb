# All that nexus-tui needs in a place's namespace. Bind it to yourself:
#   kubectl -n agents apply -f role.yaml
#   kubectl -n agents create rolebinding nexus-tui --role nexus-tui --user YOU
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nexus-tui
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
